// The arithmetic: models, kernels, optimizers and schedules.

#include "trainer/model.h"

#include <gmock/gmock.h>

#include <cmath>
#include <numeric>
#include <random>
#include <vector>

#include "base/testing.h"
#include "trainer/cpu_device.h"
#include "trainer/optimizer.h"

namespace croupier {
namespace {

using testing::ElementsAre;
using testing::FloatNear;

class GradientTest : public testing::TestWithParam<std::vector<int64_t>> {};

TEST_P(GradientTest, MatchesFiniteDifferences) {
  const ModelShape shape = {.rows = 5, .inputs = 7, .classes = 3};
  const auto device = MakeCpuDevice();
  const auto model = Must(MakeMlp(*device, shape, GetParam()));
  std::mt19937 random(4);
  auto draw = [&] { return static_cast<float>(random() % 2001) / 1000 - 1; };
  std::vector<float> inputs(shape.rows * shape.inputs);
  std::vector<float> parameters(model->parameters());
  std::ranges::generate(inputs, draw);
  std::ranges::generate(parameters, draw);
  const std::vector<int64_t> labels = {0, 2, 1, 2, 0};
  const std::vector<float> weights = {1, 0.5, 0, 2, 1};
  auto loss = [&] {
    std::vector<float> losses(shape.rows);
    float* logits =
        model->Forward(parameters.data(), inputs.data(), shape.rows);
    device->Launch(
        Stream::kCompute,
        kernels::SoftmaxLoss{shape.rows, shape.classes, logits, labels.data(),
                             weights.data(), 0.2F, losses.data()});
    return std::accumulate(losses.begin(), losses.end(), 0.0);
  };

  // The gradients start at 1, to check that Backward adds to them.
  std::vector<float> gradients(parameters.size(), 1);
  loss();
  model->Backward(parameters.data(), inputs.data(), shape.rows,
                  gradients.data(), [](int64_t) {});
  EXPECT_GT(std::ranges::max(gradients), 1.05);
  constexpr float kStep = 1.0F / 1024;
  for (size_t i = 0; i < parameters.size(); ++i) {
    const float value = parameters[i];
    parameters[i] = value + kStep;
    const double above = loss();
    parameters[i] = value - kStep;
    EXPECT_NEAR(gradients[i] - 1, (above - loss()) / (2 * kStep), 1e-3)
        << "parameter " << i;
    parameters[i] = value;
  }
}

INSTANTIATE_TEST_SUITE_P(Models, GradientTest,
                         testing::Values(std::vector<int64_t>{},
                                         std::vector<int64_t>{6},
                                         std::vector<int64_t>{6, 4}));

TEST(Model, IsRefusedPastTheLimit) {
  const std::vector<int64_t> hidden = {1 << 20};
  EXPECT_TRUE(Fails(MakeMlp(*MakeCpuDevice(), {1, 784, 10}, hidden),
                    Code::kResourceExhausted, "parameters"));
}

TEST(Kernels, SoftmaxSurvivesLargeLogits) {
  std::vector<float> logits = {1000, -1000};
  const int64_t label = 1;
  const float weight = 1;
  float loss = 0;
  kernels::SoftmaxLoss{1, 2, logits.data(), &label, &weight, 1, &loss}(0);
  EXPECT_EQ(loss, 2000);
  EXPECT_THAT(logits, ElementsAre(1, -1));
}

TEST(Kernels, EveryHalfIsTheCompilers) {
  for (uint32_t bits = 0; bits <= UINT16_MAX; ++bits) {
    const auto half = static_cast<uint16_t>(bits);
    ASSERT_THAT(static_cast<float>(kernels::Half{half}),
                testing::NanSensitiveFloatEq(
                    static_cast<float>(std::bit_cast<_Float16>(half))));
  }
}

// A parameter of 1 after two steps with the gradients 2 and -1, at the rate
// 0.1.
float AfterTwoSteps(const Optimizer& optimizer) {
  std::vector<float> state = {1, 0, 0};
  for (const int step : {1, 2}) {
    float gradient = step == 1 ? 2 : -1;
    MakeCpuDevice()->Launch(
        Stream::kCompute,
        optimizer.Update(step, 0.1F, 1, state.data(), &gradient));
    EXPECT_EQ(gradient, 0);
  }
  return state[0];
}

TEST(Optimizer, FollowsTheTextbook) {
  // The velocities are 2.5 and 0.9 x 2.5 - 1 + 0.5 x 0.75.
  EXPECT_THAT(AfterTwoSteps({Optimizer::Kind::kSgd, 0.9, 0.5}),
              FloatNear(0.75 - 0.1625, 1e-6));
  const double second = (0.08 / 0.19) / std::sqrt(0.004996 / 0.001999);
  EXPECT_THAT(AfterTwoSteps({.weight_decay = 0.5}),
              FloatNear(0.85 * 0.95 - 0.1 * second, 1e-5));
}

TEST(RateSchedule, WarmsUpAndThenDecaysOverTheSteps) {
  RateSchedule schedule = {2, Decay::kCosine, 4, 14};
  EXPECT_DOUBLE_EQ(schedule.At(0), 0.5);
  EXPECT_DOUBLE_EQ(schedule.At(4), 2);
  EXPECT_DOUBLE_EQ(schedule.At(9), 1);
  EXPECT_NEAR(schedule.At(13), 0.049, 1e-3);
  schedule.steps.reset();
  EXPECT_DOUBLE_EQ(schedule.At(1000), 2);
}

}  // namespace
}  // namespace croupier
