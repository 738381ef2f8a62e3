#ifndef CROUPIER_TRAINER_MODEL_H_
#define CROUPIER_TRAINER_MODEL_H_

#include <cstdint>
#include <memory>
#include <span>

#include "absl/functional/function_ref.h"
#include "trainer/device.h"

namespace croupier {

struct ModelShape {
  // The most samples in one call.
  int64_t rows = 0;
  int64_t inputs = 0;
  int64_t classes = 0;
};

// A classifier whose parameters are one vector of floats, which the caller
// holds. A model queues its work on the compute stream, and allocates nothing
// after it is made. Pointers are to the device's memory.
class Model {
 public:
  virtual ~Model() = default;

  virtual int64_t parameters() const = 0;

  // Fills `parameters`, which are in the host's memory. The same seed must give
  // the same values on any rank.
  virtual void Initialise(uint64_t seed, std::span<float> parameters) const = 0;

  // Returns a row of logits for each row of inputs. There may be no rows.
  virtual float* Forward(const float* parameters, const float* inputs,
                         int64_t rows) = 0;

  // Adds to `gradients`. Must be called after Forward, once the logits have
  // been replaced by their gradient. Calls `done` with an index whenever the
  // gradients from that index on are complete, so that their all-reduce can
  // start. The calls of `done` must not depend on `rows`.
  virtual void Backward(const float* parameters, const float* inputs,
                        int64_t rows, float* gradients,
                        absl::FunctionRef<void(int64_t)> done) = 0;
};

// Dense layers with ReLU between them. With no hidden layer it is softmax
// regression.
absl::StatusOr<std::unique_ptr<Model>> MakeMlp(Device& device,
                                               const ModelShape& shape,
                                               std::span<const int64_t> hidden);

// This many parameters, with their optimizer's moments, still fit one message.
inline constexpr int64_t kMaxParameters = int64_t{1} << 27;

}  // namespace croupier

#endif  // CROUPIER_TRAINER_MODEL_H_
