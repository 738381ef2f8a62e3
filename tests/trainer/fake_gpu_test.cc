// The CUDA back end's own code, on stand-ins for NVIDIA's libraries.

#include <gmock/gmock.h>

#include "tests/support/feeder_check.h"
#include "tests/support/job.h"
#include "trainer/cuda/fake.h"
#include "trainer/cuda_loader.h"

namespace croupier {
namespace {

using testing::HasSubstr;

absl::StatusOr<std::unique_ptr<Device>> OpenFake(int64_t rank) {
  absl::StatusOr<std::unique_ptr<Device>> device;
  CroupierOpenCuda(rank, &device);
  return device;
}

class FakeGpuTest : public JobTest {
 protected:
  FakeGpuTest() { std::construct_at(&gpus_); }
  ~FakeGpuTest() override { EXPECT_EQ(gpus_.hangs, 0); }

  fake::Gpus& gpus_ = fake::Machine();
};

TEST_F(FakeGpuTest, TheRingHoldsHoweverTheStreamsRace) {
  for (unsigned eager = 0; eager < 4; ++eager) {
    gpus_.eager = eager;
    CheckFeeder(client_, *Must(OpenFake(1)));
    EXPECT_THAT(gpus_.registrations.exchange(0),
                testing::AllOf(testing::Gt(0), testing::Lt(16)));
  }
}

TEST_F(FakeGpuTest, MemoryThatCannotBeRegisteredIsPacked) {
  gpus_.can_register = false;
  CheckFeeder(client_, *Must(OpenFake(1)));
}

TEST_F(FakeGpuTest, TrainingMatchesTheCpuHoweverTheStreamsRace) {
  TrainConfig config = Config(10, 2);
  config.hidden = {600, 450};  // Two buckets.
  config.rate = 0.002;
  config.num_epochs = 1;
  config.validation.steps = 4;
  const JobResult expected = Finish({config, 2});
  for (unsigned eager = 0; eager < 1 << kStreams; ++eager) {
    SCOPED_TRACE(eager);
    gpus_.eager = eager;
    const JobResult result = Finish({config, 2, OpenFake});
    ExpectSameCurves(result, expected);
    EXPECT_EQ(result.sums, expected.sums);
    // The ranks meet once more than on the CPU, to share NCCL's id.
    EXPECT_EQ(result.meetings[1], expected.meetings[1] + 1);
  }
}

TEST_F(FakeGpuTest, StepsNeitherAllocateNorWaitForTheWholeGpu) {
  std::vector<int64_t> calls;
  for (const int64_t epochs : {1, 3}) {
    TrainConfig config = Config(8);
    config.num_epochs = epochs;
    config.validation.steps = config.checkpoint.steps = 5;
    Finish({.config = config,
            .ranks = 2,
            .open = OpenFake,
            .name = absl::StrCat("job", epochs)});
    calls.push_back(gpus_.blocking_calls.exchange(0));
  }
  EXPECT_EQ(calls[0], calls[1]);
}

TEST_F(FakeGpuTest, ACheckpointMovesBetweenTheGpuAndTheCpu) {
  auto stop = [](int64_t, TrainConfig&, RankOptions& options) {
    options.stop = [] { return true; };
  };
  Finish({.config = Config(32),
          .ranks = 2,
          .open = OpenFake,
          .adjust = stop,
          .name = "job"});
  Finish({.config = Config(64), .adjust = stop, .name = "job"});
  ExpectSameCurves(
      Finish({.config = Config(64), .open = OpenFake, .name = "job"}),
      Finish({Config(64)}));
}

TEST_F(FakeGpuTest, RanksOnOneGpuSumThroughTheHostUnlessNcclCanShareIt) {
  gpus_.count = 1;
  const JobResult expected = Finish({Config(32), 2});
  Job job = {Config(32), 2, OpenFake};
  const JobResult result = Finish(job);
  ExpectSameCurves(result, expected);
  EXPECT_EQ(result.meetings, expected.meetings);
  job.adjust = [](int64_t, TrainConfig&, RankOptions& options) {
    options.summing = Summing::kNccl;
  };
  EXPECT_THAT(Try(job).outcomes[0].status().message(),
              HasSubstr("needs NCCL 2.30, and this is 2.29"));
  gpus_.nccl_version = 23004;
  ExpectSameCurves(Finish(job), expected);
  EXPECT_STREQ(std::getenv("NCCL_MULTI_RANK_GPU_ENABLE"), "1");
}

TEST_F(FakeGpuTest, ASumThatNeverEndsIsAbortedOnEveryRank) {
  gpus_.cut_off_at = 3;
  for (const bool noticed : {false, true}) {
    gpus_.nccl_notices = noticed;
    const JobResult result = Try({.config = Config(8),
                                  .ranks = 2,
                                  .open = OpenFake,
                                  .timeout = absl::Seconds(noticed ? 120 : 3)});
    for (const auto& outcome : result.outcomes) {
      EXPECT_THAT(
          outcome.status().message(),
          HasSubstr(noticed ? "NCCL: remote process" : "gave up on a step"));
    }
    EXPECT_EQ(result.losses.size(), 3U);
  }
}

TEST_F(FakeGpuTest, ARankThatFailsEndsTheOthersWaitForItsSum) {
  Job job = {Config(8), 2, OpenFake};
  job.adjust = [](int64_t, TrainConfig&, RankOptions& options) {
    options.metrics = "/dev/full";
  };
  for (const auto& outcome : Try(job).outcomes) {
    EXPECT_THAT(outcome.status().message(),
                HasSubstr("cannot write the metrics file"));
  }
}

}  // namespace
}  // namespace croupier
