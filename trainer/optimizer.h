// The optimizers, and the schedule of the learning rate.

#ifndef CROUPIER_TRAINER_OPTIMIZER_H_
#define CROUPIER_TRAINER_OPTIMIZER_H_

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <optional>

#include "trainer/kernels.h"

namespace croupier {

struct Optimizer {
  enum class Kind : uint8_t { kAdamW, kSgd };

  Kind kind = Kind::kAdamW;
  // Only SGD uses the momentum.
  float momentum = 0.9F;
  float weight_decay = 0;

  // Returns how many numbers the optimizer keeps for each parameter.
  int64_t moments() const { return kind == Kind::kSgd ? 1 : 2; }

  // Returns the kernel for update number `step`, counted from 1. `state` holds
  // `size` parameters, followed by `size` numbers for each moment.
  kernels::Kernel Update(int64_t step, float rate, int64_t size, float* state,
                         float* gradients) const {
    if (kind == Kind::kSgd) {
      return kernels::Sgd{size, state,    gradients,   state + size,
                          rate, momentum, weight_decay};
    }
    auto correction = [step](double beta) {
      return static_cast<float>(1 / (1 - std::pow(beta, step)));
    };
    return kernels::AdamW{size,
                          state,
                          gradients,
                          state + size,
                          state + 2 * size,
                          rate,
                          weight_decay,
                          correction(kernels::AdamW::kBeta1),
                          correction(kernels::AdamW::kBeta2)};
  }
};

enum class Decay : uint8_t { kCosine, kLinear, kNone };

// A linear warm-up to `peak`, and then a decay that would reach 0 on the step
// after the last.
struct RateSchedule {
  double peak = 0;
  Decay decay = Decay::kCosine;
  int64_t warmup_steps = 0;
  // The total number of steps, including the warm-up. If it is unknown, the
  // rate does not decay.
  std::optional<int64_t> steps;

  // Returns the rate for the step that follows `done` steps.
  double At(int64_t done) const {
    if (done < warmup_steps) return peak * (done + 1.0) / warmup_steps;
    if (!steps || decay == Decay::kNone) return peak;
    const double part =
        std::min(1.0, static_cast<double>(done - warmup_steps) /
                          std::max<int64_t>(*steps - warmup_steps, 1));
    return peak * (decay == Decay::kLinear
                       ? 1 - part
                       : (1 + std::cos(std::numbers::pi * part)) / 2);
  }
};

}  // namespace croupier

#endif  // CROUPIER_TRAINER_OPTIMIZER_H_
