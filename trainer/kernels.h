// All the arithmetic besides matrix products. A kernel is called once for each
// index below its `size`, in any order: by a loop on the CPU, and by a thread
// each on the GPU. nvcc compiles this file, so it keeps to the standard
// library.

#ifndef CROUPIER_TRAINER_KERNELS_H_
#define CROUPIER_TRAINER_KERNELS_H_

#include <cmath>
#include <cstdint>
#include <cstring>
#include <variant>

#ifdef __CUDACC__
#define CROUPIER_KERNEL __host__ __device__
#else
#define CROUPIER_KERNEL
#endif

namespace croupier::kernels {

struct Fill {
  int64_t size;
  float* out;
  float value;

  CROUPIER_KERNEL void operator()(int64_t i) const { out[i] = value; }
};

// Sets a few numbers from the host. They travel as the kernel's arguments, and
// so need no separate copy.
struct Set {
  static constexpr int kMost = 8;
  int64_t size;
  float* out;
  float values[kMost];

  CROUPIER_KERNEL void operator()(int64_t i) const { out[i] = values[i]; }
};

struct Half {
  uint16_t bits;

  CROUPIER_KERNEL explicit operator float() const {
    const int exponent = (bits >> 10) & 31;
    const int fraction = bits & 1023;
    float size = ldexpf(static_cast<float>(fraction + (exponent ? 1024 : 0)),
                        (exponent ? exponent : 1) - 25);
    if (exponent == 31) size = fraction ? NAN : INFINITY;
    return bits >> 15 ? -size : size;
  }
};

struct BrainHalf {
  uint16_t bits;

  CROUPIER_KERNEL explicit operator float() const {
    const uint32_t wide = uint32_t{bits} << 16;
    float value = 0;
    memcpy(&value, &wide, sizeof(value));
    return value;
  }
};

// Writes a sample's `width` elements to each row of a matrix that has `stride`
// columns, scaled and shifted.
template <typename T>
struct Convert {
  int64_t size;
  const T* in;
  float* out;
  int64_t width;
  int64_t stride;
  float scale;
  float shift;

  CROUPIER_KERNEL void operator()(int64_t i) const {
    const int64_t at = width == stride ? i : i / width * stride + i % width;
    out[at] = static_cast<float>(in[i]) * scale + shift;
  }
};

struct Relu {
  int64_t size;
  float* values;

  // Written so that a NaN goes through, and shows in the loss.
  CROUPIER_KERNEL void operator()(int64_t i) const {
    values[i] = values[i] < 0 ? 0 : values[i];
  }
};

struct ReluGradient {
  int64_t size;
  const float* outputs;
  float* gradients;

  CROUPIER_KERNEL void operator()(int64_t i) const {
    gradients[i] = outputs[i] > 0 ? gradients[i] : 0;
  }
};

// Computes each sample's share of the loss, scale x weight x cross-entropy, and
// replaces the sample's logits by the gradient of that share.
struct SoftmaxLoss {
  int64_t size;
  int64_t classes;
  float* logits;
  const int64_t* labels;
  const float* weights;
  float scale;
  float* losses;

  CROUPIER_KERNEL void operator()(int64_t i) const {
    float* row = logits + i * classes;
    float most = row[0];
    for (int64_t c = 1; c < classes; ++c) most = fmaxf(most, row[c]);
    const float chosen = row[labels[i]] - most;
    float sum = 0;
    for (int64_t c = 0; c < classes; ++c) sum += row[c] = expf(row[c] - most);
    const float share = scale * weights[i];
    for (int64_t c = 0; c < classes; ++c) row[c] *= share / sum;
    row[labels[i]] -= share;
    losses[i] = share * (logf(sum) - chosen);
  }
};

// Adds 1 to a sample's entry in `hits` if its label has the largest logit. A
// tie goes to the first class.
struct CountHits {
  int64_t size;
  int64_t classes;
  const float* logits;
  const int64_t* labels;
  int64_t* hits;

  CROUPIER_KERNEL void operator()(int64_t i) const {
    const float* row = logits + i * classes;
    int64_t best = 0;
    for (int64_t c = 1; c < classes; ++c) best = row[c] > row[best] ? c : best;
    hits[i] += best == labels[i] ? 1 : 0;
  }
};

// Flushes tiny values to zero. The moments of a dead unit would decay into
// subnormal numbers, on which a CPU is many times slower.
CROUPIER_KERNEL inline float Flushed(float value) {
  return fabsf(value) < 1e-30F ? 0 : value;
}

// The optimizers leave the gradients zero, for the next step to add to.
struct Sgd {
  int64_t size;
  float* parameters;
  float* gradients;
  float* velocity;
  float rate;
  float momentum;
  float decay;

  CROUPIER_KERNEL void operator()(int64_t i) const {
    const float v =
        Flushed(momentum * velocity[i] + gradients[i] + decay * parameters[i]);
    velocity[i] = v;
    parameters[i] -= rate * v;
    gradients[i] = 0;
  }
};

struct AdamW {
  static constexpr float kBeta1 = 0.9F;
  static constexpr float kBeta2 = 0.999F;
  static constexpr float kEpsilon = 1e-8F;

  int64_t size;
  float* parameters;
  float* gradients;
  float* means;
  float* squares;
  float rate;
  float decay;
  // The bias corrections, each 1 / (1 - beta^step).
  float mean_correction;
  float square_correction;

  CROUPIER_KERNEL void operator()(int64_t i) const {
    const float g = gradients[i];
    const float mean = Flushed(kBeta1 * means[i] + (1 - kBeta1) * g);
    const float square = Flushed(kBeta2 * squares[i] + (1 - kBeta2) * g * g);
    means[i] = mean;
    squares[i] = square;
    parameters[i] -=
        rate * (decay * parameters[i] +
                mean * mean_correction /
                    (sqrtf(square * square_correction) + kEpsilon));
    gradients[i] = 0;
  }
};

using Kernel =
    std::variant<Fill, Set, Relu, ReluGradient, SoftmaxLoss, CountHits, Sgd,
                 AdamW, Convert<int8_t>, Convert<uint8_t>, Convert<int16_t>,
                 Convert<uint16_t>, Convert<int32_t>, Convert<uint32_t>,
                 Convert<int64_t>, Convert<uint64_t>, Convert<Half>,
                 Convert<BrainHalf>, Convert<float>, Convert<double>>;

}  // namespace croupier::kernels

#endif  // CROUPIER_TRAINER_KERNELS_H_
