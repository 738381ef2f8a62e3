// The training loop on the CPU. Source "d" has 203 samples.

#include <gmock/gmock.h>

#include <cmath>
#include <numeric>
#include <ranges>

#include "absl/synchronization/notification.h"
#include "samples/schema.h"
#include "tests/support/job.h"

namespace croupier {
namespace {

using testing::ElementsAre;
using testing::Key;
using TrainTest = JobTest;

// A model that gives every class a logit of 0, whatever it learns.
struct Undecided : Model {
  explicit Undecided(const ModelShape& shape)
      : logits(shape.rows * shape.classes) {}

  int64_t parameters() const override { return 1; }
  void Initialise(uint64_t, std::span<float>) const override {}
  float* Forward(const float*, const float*, int64_t) override {
    std::ranges::fill(logits, 0.0F);
    return logits.data();
  }
  void Backward(const float*, const float*, int64_t, float*,
                absl::FunctionRef<void(int64_t)>) override {}

  std::vector<float> logits;
};

// Asks for a stop at the rank's `step`-th step.
auto StopAt(int64_t stopper, int64_t step) {
  return [=](int64_t rank, TrainConfig&, RankOptions& options) {
    options.stop = [=, steps = 0]() mutable {
      return rank == stopper && ++steps >= step;
    };
  };
}

TEST_F(TrainTest, OneGlobalBatchGivesOneCurveAtAnyTopology) {
  const JobResult expected = Finish({Config(64)});
  EXPECT_EQ(expected.losses.size(), 8U);
  ExpectSameCurves(Finish({Config(32), 2}), expected);
  ExpectSameCurves(Finish({Config(16, 2), 2}), expected);
  TrainConfig streams = Config(4, 4);
  streams.workers = 3;
  ExpectSameCurves(Finish({streams, 4}), expected);
}

TEST_F(TrainTest, ARankMayHaveAnEmptyBatchOrOnlyPadding) {
  // The last step has 3 samples.
  const JobResult expected = Finish({Config(100)});
  for (const Tail tail : {Tail::kExact, Tail::kPad}) {
    TrainConfig config = Config(10, 2);
    config.tail = tail;
    ExpectSameCurves(Finish({config, 5}), expected);
  }
}

TEST_F(TrainTest, TheLossIsWeightedAndValidationCountsEachSampleOnce) {
  Job job = {Config(30), 3};
  job.config.num_epochs = 1;
  job.adjust = [](int64_t, TrainConfig&, RankOptions& options) {
    options.make_model = [](Device&, const ModelShape& shape) {
      return std::make_unique<Undecided>(shape);
    };
  };
  const JobResult result = Finish(job);
  const auto reader = Must(Open({.batch_size = 90}));
  for (const auto& [step, loss] : result.losses) {
    const Batch batch = *Must(reader->Next());
    const double weight =
        std::reduce(batch.weights().begin(), batch.weights().end());
    EXPECT_NEAR(loss, std::log(10) * weight / batch.size(), 1e-5);
  }
  const Batch all =
      *Must(Must(Open({.source = "v", .batch_size = 101}))->Next());
  EXPECT_THAT(
      result.accuracies,
      ElementsAre(std::pair(3, std::ranges::count(all.labels(), 0) / 101.0)));
}

TEST_F(TrainTest, AnOrdinaryStepIsOneAllReduceWhateverEndsOrPacesTheJob) {
  TrainConfig base = Config(4, 3);
  base.num_epochs = 0;
  base.max_train_steps = 1;
  const int64_t fixed_meetings = Finish({base, 2}).meetings[1] - 1;
  base.max_train_steps = 0;
  base.log = {};

  TrainConfig by_steps = base;
  by_steps.max_train_steps = 20;
  by_steps.log.steps = 7;
  by_steps.validation.steps = 8;
  TrainConfig by_epochs = base;
  by_epochs.num_epochs = 3;
  by_epochs.validation.epochs = 2;
  TrainConfig by_time = base;
  by_time.max_train_time = 0.5;
  by_time.log.secs = 1e-9;
  by_time.validation.secs = 0.05;

  std::vector<JobResult> results;
  for (const TrainConfig& config : {by_steps, by_epochs, by_time}) {
    const JobResult& result = results.emplace_back(Finish({config, 2}));
    EXPECT_EQ(std::ssize(result.sums[1]), result.outcomes[1]->steps);
    EXPECT_EQ(result.meetings[1],
              fixed_meetings + std::ssize(result.accuracies));
  }
  EXPECT_THAT(results[0].losses, ElementsAre(Key(7), Key(14), Key(20)));
  EXPECT_THAT(results[0].accuracies, ElementsAre(Key(8), Key(16), Key(20)));
  EXPECT_THAT(results[1].accuracies, ElementsAre(Key(18), Key(27)));
  EXPECT_EQ(results[2].losses.size(), results[2].sums[0].size());
}

TEST_F(TrainTest, ATimedValidationHappensOnAllRanksAtOnce) {
  TrainConfig config = Config(16);
  config.validation.secs = 1e-9;
  EXPECT_GE(Finish({config, 2}).accuracies.size(), 7U);
}

TEST_F(TrainTest, ALargeModelIsSummedInBucketsFromItsLastLayerOn) {
  TrainConfig config = Config(8, 2);
  config.hidden = {600, 500};
  config.max_train_steps = 1;
  const int64_t upper = 601 * 500 + 501 * 10 + kernels::Set::kMost;
  EXPECT_THAT(Finish({config, 2}).sums[0], ElementsAre(upper, 785 * 600));
}

TEST_F(TrainTest, TheScheduleSpansTheStepsWithTheWarmUp) {
  TrainConfig config = Config(64);
  config.rate = 0.5;
  config.max_train_steps = 6;
  config.warmup_steps = 2;
  config.decay = Decay::kLinear;
  const auto rates = Finish({config}).rates;
  EXPECT_THAT(std::vector(std::views::values(rates).begin(),
                          std::views::values(rates).end()),
              ElementsAre(0.25, 0.5, 0.5, 0.375, 0.25, 0.125));
}

TEST_F(TrainTest, AStopOnAnyRankAtAnyStepResumesOnOtherRanks) {
  auto config = [](int64_t batch_size) {
    TrainConfig made = Config(batch_size);
    made.optimizer = {};
    made.rate = 0.001;
    made.log.steps = 3;
    made.validation.steps = 4;
    return made;
  };
  const JobResult expected = Finish({config(48)});
  for (int64_t step = 1; step <= 10; ++step) {
    const std::string name = absl::StrCat("stop", step);
    const JobResult first = Finish({.config = config(24),
                                    .ranks = 2,
                                    .adjust = StopAt(step % 2, step),
                                    .name = name});
    // The vote is read a step late, unless the ranks pause anyway.
    EXPECT_EQ(first.outcomes[0]->steps,
              std::min<int64_t>(step % 4 == 0 ? step : step + 1, 10));
    EXPECT_EQ(first.outcomes[1]->interrupted, step < 9);
    ExpectSameCurves(Finish({.config = config(16), .ranks = 3, .name = name}),
                     expected, 1e-3);
  }
}

TEST_F(TrainTest, ACheckpointOfAnotherModelOrOrderIsRefused) {
  Job job = {.config = Config(64), .adjust = StopAt(0, 1), .name = "job"};
  const JobResult first = Finish(job);
  job.config.hidden = {13};
  EXPECT_TRUE(Fails(Try(job).outcomes[0], Code::kFailedPrecondition,
                    "--hidden \"13\"", "\"12\""));
  job.config = Config(64);
  job.config.seed = 5;
  EXPECT_TRUE(Fails(Try(job).outcomes[0], Code::kFailedPrecondition, "seed 5",
                    "seed 0"));
  job.config = Config(64);
  job.config.source = "v";
  const JobResult last = Try(job);
  EXPECT_TRUE(
      Fails(last.outcomes[0], Code::kFailedPrecondition, "another source"));
  EXPECT_EQ(last.losses, first.losses);
}

TEST_F(TrainTest, RanksWhoseConfigsDifferAreAllRefused) {
  Job job = {Config(8), 3};
  job.adjust = [](int64_t rank, TrainConfig& config, RankOptions&) {
    if (rank == 2) config.rate = 0.021;
  };
  for (const auto& outcome : Try(job).outcomes) {
    EXPECT_TRUE(Fails(outcome, Code::kFailedPrecondition,
                      "rank 2 has --lr \"0.021\"", "\"0.02\""));
  }
}

TEST_F(TrainTest, AnOversizedConfigIsRefusedWithAdvice) {
  TrainConfig config = Config(8);
  config.extra["vocabulary"] = std::string(kMaxConfigBytes, 'x');
  EXPECT_TRUE(Fails(Try({config}).outcomes[0], Code::kResourceExhausted,
                    "vocabulary", "open the data itself"));
}

TEST_F(TrainTest, OneRanksErrorEndsTheOthersWithItsCause) {
  AppendOptions options = {.dataset = "two"};
  options.schema.set_labels(v1::Schema::INTEGER_LABELS);
  *options.schema.add_fields() = TensorField("x", v1::DTYPE_UINT8);
  v1::Samples samples;
  samples.set_count(2);
  samples.add_labels(0);
  samples.add_labels(7);
  samples.add_fields()->set_values("ab");
  Must(client_.Append(options, samples));
  const JobResult result =
      Try({{.source = "two", .batch_size = 1, .classes = 2}, 2});
  for (const auto& outcome : result.outcomes) {
    EXPECT_THAT(outcome.status().message(),
                testing::HasSubstr("key 1 has the label 7"));
  }
}

TEST_F(TrainTest, ARankThatIsBlockedInTheDeviceIsFoundOut) {
  struct Blocked final : Undecided {
    using Undecided::Undecided;
    void Backward(const float*, const float*, int64_t, float*,
                  absl::FunctionRef<void(int64_t)>) override {
      freed->WaitForNotification();
    }
    absl::Notification* freed = nullptr;
  };
  absl::Notification freed;
  absl::Status reported;
  Job job = {.config = Config(8), .ranks = 2, .timeout = absl::Seconds(3)};
  job.adjust = [&](int64_t rank, TrainConfig&, RankOptions& options) {
    if (rank == 0) return;
    options.make_model = [&](Device&, const ModelShape& shape) {
      auto model = std::make_unique<Blocked>(shape);
      model->freed = &freed;
      return model;
    };
    options.stuck = [&](const absl::Status& status) {
      reported = status;
      freed.Notify();
    };
  };
  EXPECT_TRUE(Fails(Try(job).outcomes[0], Code::kDeadlineExceeded, "rank 1"));
  EXPECT_TRUE(Fails(reported, Code::kDeadlineExceeded, "--timeout"));
}

TEST_F(TrainTest, ADivergedJobStopsBeforeItSpoilsTheCheckpoint) {
  Job job = {
      .config = Config(32), .ranks = 2, .adjust = StopAt(0, 1), .name = "job"};
  Finish(job);
  job.adjust = nullptr;
  job.config.rate = 1e9;
  job.config.optimizer.weight_decay = 1e9;
  job.config.checkpoint.steps = 5;
  for (const auto& outcome : Try(job).outcomes) {
    EXPECT_THAT(outcome.status().message(), testing::HasSubstr("lower --lr"));
  }
  job.config = Config(32);
  ExpectSameCurves(Finish(job), Finish({Config(64)}));
}

}  // namespace
}  // namespace croupier
