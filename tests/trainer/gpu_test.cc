// CUDA, cuBLAS and NCCL against the CPU's results, where there is a GPU.

#include "tests/support/feeder_check.h"
#include "tests/support/job.h"
#include "trainer/cuda_loader.h"

namespace croupier {
namespace {

// The GPU adds in another order, and fuses multiplications.
constexpr double kTolerance = 1e-3;

class GpuTest : public JobTest {
 protected:
  void SetUp() override {
    // Ranks are threads here, and one that loads a kernel could wait for the
    // other's sum.
    setenv("CUDA_MODULE_LOADING", "EAGER", /*replace=*/1);
    const auto gpu = OpenCudaDevice(0);
    if (absl::IsNotFound(gpu.status())) GTEST_SKIP() << gpu.status().message();
    Must(gpu.status());
  }

  static TrainConfig TwoBuckets(int64_t batch_size, int64_t update_freq) {
    TrainConfig config = Config(batch_size, update_freq);
    config.hidden = {600, 450};
    config.rate = 0.002;
    return config;
  }
};

TEST_F(GpuTest, TheFeederConvertsEveryType) {
  CheckFeeder(client_, *Must(OpenCudaDevice(0)));
}

TEST_F(GpuTest, EachModelAndOptimizerMatchesTheCpu) {
  for (const auto& hidden : std::vector<std::vector<int64_t>>{{}, {33, 17}}) {
    for (const auto kind : {Optimizer::Kind::kSgd, Optimizer::Kind::kAdamW}) {
      TrainConfig config = Config(12, 3);
      config.hidden = hidden;
      config.optimizer = {.kind = kind, .weight_decay = 0.01};
      config.rate = 0.001;
      ExpectSameCurves(Finish({config, 1, OpenCudaDevice}), Finish({config}),
                       kTolerance);
    }
  }
}

TEST_F(GpuTest, NcclRunsOnOneRank) {
  auto nccl = [](int64_t, TrainConfig&, RankOptions& options) {
    options.summing = Summing::kNccl;
  };
  const JobResult result = Finish({TwoBuckets(32, 2), 1, OpenCudaDevice, nccl});
  ExpectSameCurves(result, Finish({TwoBuckets(64, 1)}), kTolerance);
  EXPECT_EQ(result.sums[0].size(), 2 * result.losses.size());
}

// The ranks sum through NCCL if there are two GPUs, and through the host if
// there is one.
TEST_F(GpuTest, TwoRanksMatchTheCpu) {
  ExpectSameCurves(Finish({TwoBuckets(16, 2), 2, OpenCudaDevice}),
                   Finish({TwoBuckets(64, 1)}), kTolerance);
}

// These tests check the CPU's results that the others compare with, and need no
// GPU.
using CpuHalfTest = JobTest;

TEST_F(CpuHalfTest, TwoRanksMatchOne) {
  ExpectSameCurves(Finish({Config(16, 2), 2}), Finish({Config(64)}));
}

}  // namespace
}  // namespace croupier
