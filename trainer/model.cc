#include "trainer/model.h"

#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

#include "base/status.h"

namespace croupier {
namespace {

struct Layer {
  int64_t inputs;
  int64_t outputs;
  // The index of the layer's inputs x outputs weights among the parameters. The
  // biases follow the weights.
  int64_t start;
  std::shared_ptr<float[]> values;
  // The gradients of `values`. In the last layer they share the memory of
  // `values`.
  std::shared_ptr<float[]> gradients;

  int64_t biases() const { return start + inputs * outputs; }
  int64_t end() const { return biases() + outputs; }
};

struct Mlp final : Model {
  explicit Mlp(Device& device) : device(device) {}

  int64_t parameters() const override { return layers.back().end(); }

  // Uses He's uniform initialisation. The engine's bits are scaled by hand,
  // since the C++ standard fixes an engine's output but not a distribution's.
  void Initialise(uint64_t seed, std::span<float> values) const override {
    std::mt19937_64 random(seed);
    std::ranges::fill(values, 0.0F);
    for (const Layer& layer : layers) {
      const double bound =
          std::sqrt((&layer == &layers.back() ? 1.0 : 6.0) / layer.inputs);
      for (int64_t i = layer.start; i < layer.biases(); ++i) {
        values[i] =
            static_cast<float>(bound * (std::ldexp(random() >> 11, -52) - 1));
      }
    }
  }

  float* Forward(const float* parameters, const float* inputs,
                 int64_t rows) override {
    for (const Layer& layer : rows > 0 ? layers : std::span<Layer>()) {
      float* out = layer.values.get();
      device.Multiply({rows, layer.outputs, 1, ones.get(),
                       parameters + layer.biases(), out});
      device.Multiply({.rows = rows,
                       .columns = layer.outputs,
                       .inner = layer.inputs,
                       .left = inputs,
                       .right = parameters + layer.start,
                       .out = out,
                       .add = true});
      if (&layer != &layers.back()) {
        device.Launch(Stream::kCompute,
                      kernels::Relu{rows * layer.outputs, out});
      }
      inputs = out;
    }
    return layers.back().values.get();
  }

  void Backward(const float* parameters, const float* inputs, int64_t rows,
                float* gradients,
                absl::FunctionRef<void(int64_t)> done) override {
    for (size_t i = layers.size(); i-- > 0;) {
      const Layer& layer = layers[i];
      const float* in = i == 0 ? inputs : layers[i - 1].values.get();
      const float* delta = layer.gradients.get();
      if (rows > 0) {
        device.Multiply({.rows = layer.inputs,
                         .columns = layer.outputs,
                         .inner = rows,
                         .left = in,
                         .right = delta,
                         .out = gradients + layer.start,
                         .left_transposed = true,
                         .add = true});
        device.Multiply({.rows = 1,
                         .columns = layer.outputs,
                         .inner = rows,
                         .left = ones.get(),
                         .right = delta,
                         .out = gradients + layer.biases(),
                         .add = true});
      }
      done(layer.start);
      if (rows == 0 || i == 0) continue;
      float* below = layers[i - 1].gradients.get();
      device.Multiply({.rows = rows,
                       .columns = layer.inputs,
                       .inner = layer.outputs,
                       .left = delta,
                       .right = parameters + layer.start,
                       .out = below,
                       .right_transposed = true});
      device.Launch(Stream::kCompute,
                    kernels::ReluGradient{rows * layer.inputs, in, below});
    }
  }

  Device& device;
  std::vector<Layer> layers;
  // A vector of ones. Multiplying by it adds a bias to each row, or sums the
  // rows. Unlike atomic adds, a product gives the same bits on every run.
  std::shared_ptr<float[]> ones;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Model>> MakeMlp(
    Device& device, const ModelShape& shape, std::span<const int64_t> hidden) {
  auto model = std::make_unique<Mlp>(device);
  std::vector<Layer>& layers = model->layers;
  for (size_t i = 0; i <= hidden.size(); ++i) {
    const Layer layer = {i == 0 ? shape.inputs : layers.back().outputs,
                         i < hidden.size() ? hidden[i] : shape.classes,
                         i == 0 ? 0 : layers.back().end()};
    CROUPIER_RETURN_IF_ERROR(
        CheckRange("a layer's width", layer.outputs, 1, kMaxParameters));
    if (layer.end() > kMaxParameters) {
      return OverLimit("the model would have more than the limit of ",
                       kMaxParameters, " parameters");
    }
    layers.push_back(layer);
  }
  for (Layer& layer : layers) {
    CROUPIER_ASSIGN_OR_RETURN(
        layer.values, Allocate<float>(device, shape.rows * layer.outputs));
    layer.gradients = layer.values;
    if (&layer == &layers.back()) break;
    CROUPIER_ASSIGN_OR_RETURN(
        layer.gradients, Allocate<float>(device, shape.rows * layer.outputs));
  }
  CROUPIER_ASSIGN_OR_RETURN(model->ones, Allocate<float>(device, shape.rows));
  device.Launch(Stream::kCompute,
                kernels::Fill{shape.rows, model->ones.get(), 1});
  return model;
}

}  // namespace croupier
