#include "tests/support/job.h"

#include <unistd.h>

#include <fstream>
#include <thread>

#include "absl/strings/str_cat.h"
#include "demo/patterns.h"
#include "google/protobuf/struct.pb.h"
#include "google/protobuf/util/json_util.h"
#include "trainer/cpu_device.h"

namespace croupier {
namespace {

struct CountedCollectives final : Collectives {
  CountedCollectives(std::unique_ptr<Collectives> inner,
                     std::vector<int64_t>& sums)
      : inner(std::move(inner)), sums(sums) {}

  absl::Status AllReduce(float* values, int64_t count) override {
    sums.push_back(count);
    return inner->AllReduce(values, count);
  }
  absl::Status Check() override { return inner->Check(); }
  void Abort() override { inner->Abort(); }

  std::unique_ptr<Collectives> inner;
  std::vector<int64_t>& sums;
};

struct CountedGroup final : Group {
  CountedGroup(Group& inner, int64_t& meetings)
      : Group({inner.rank(), inner.size()}, inner.timeout()),
        inner(inner),
        meetings(meetings) {}

  absl::StatusOr<std::string> Meet(std::string_view topic,
                                   std::string_view part,
                                   Combine combine) override {
    meetings += topic == "the gradients" ? 0 : 1;
    return inner.Meet(topic, part, combine);
  }
  absl::Status Check() override { return inner.Check(); }
  void Fail(const absl::Status& failure) override { inner.Fail(failure); }

  Group& inner;
  int64_t& meetings;
};

void ReadMetrics(const std::string& path, JobResult& result) {
  std::ifstream file(path);
  for (std::string text; std::getline(file, text);) {
    google::protobuf::Struct line;
    Must(google::protobuf::util::JsonStringToMessage(text, &line));
    const auto step =
        static_cast<int64_t>(line.fields().at("step").number_value());
    for (const auto& [key, series] :
         {std::pair("loss", &result.losses),
          {"lr", &result.rates},
          {"validation_accuracy", &result.accuracies}}) {
      if (!line.fields().contains(key)) continue;
      EXPECT_TRUE(
          series->emplace(step, line.fields().at(key).number_value()).second)
          << "twice: " << text;
    }
  }
}

}  // namespace

JobTest::JobTest() {
  Must(IngestPatterns(client_, "d", 203, 1, /*weighted=*/true));
  Must(IngestPatterns(client_, "v", 101, 2));
}

TrainConfig JobTest::Config(int64_t batch_size, int64_t update_freq) {
  return {.source = "d",
          .validation_source = "v",
          .batch_size = batch_size,
          .update_freq = update_freq,
          .mean = 0.5,
          .deviation = 0.3,
          .hidden = {12},
          .optimizer = {.kind = Optimizer::Kind::kSgd},
          .rate = 0.02,
          .num_epochs = 2,
          .log = {.steps = 1}};
}

JobResult JobTest::Try(const Job& job) const {
  static int jobs = 0;
  const std::string address =
      absl::StrCat("unix-abstract:croupier-test-", getpid(), "-",
                   absl::ToUnixNanos(absl::Now()));
  const std::string path =
      TestPath(job.name.empty() ? absl::StrCat(++jobs) : job.name);
  JobResult result;
  result.outcomes.resize(job.ranks);
  result.sums.resize(job.ranks);
  result.meetings.resize(job.ranks);
  auto run = [&](int64_t rank) {
    TrainConfig config = job.config;
    RankOptions options = {.client = {.server = options_.listen[0]},
                           .metrics = path + ".jsonl",
                           .checkpoint_dir = job.name.empty() ? "" : path};
    options.wrap_collectives = [&](std::unique_ptr<Collectives> inner) {
      return std::make_unique<CountedCollectives>(std::move(inner),
                                                  result.sums[rank]);
    };
    if (job.adjust) job.adjust(rank, config, options);
    const auto joined =
        Must(Group::Join({rank, job.ranks}, address, job.timeout));
    CountedGroup group(*joined, result.meetings[rank]);
    const auto device = job.open ? Must(job.open(rank)) : MakeCpuDevice();
    result.outcomes[rank] = Train(config, options, *device, group);
  };
  std::vector<std::jthread> threads;
  threads.reserve(job.ranks);
  for (int64_t rank = 0; rank < job.ranks; ++rank)
    threads.emplace_back(run, rank);
  threads.clear();
  ReadMetrics(path + ".jsonl", result);
  return result;
}

JobResult JobTest::Finish(const Job& job) const {
  JobResult result = Try(job);
  for (int64_t rank = 0; rank < job.ranks; ++rank) {
    EXPECT_EQ(Must(result.outcomes[rank]).steps,
              Must(result.outcomes[0]).steps);
    EXPECT_EQ(result.sums[rank], result.sums[0]);
  }
  return result;
}

void ExpectSameCurves(const JobResult& result, const JobResult& expected,
                      double tolerance) {
  ASSERT_FALSE(expected.losses.empty());
  ASSERT_EQ(result.losses.size(), expected.losses.size());
  for (const auto& [step, loss] : expected.losses) {
    EXPECT_NEAR(result.losses.at(step), loss, tolerance) << "at step " << step;
  }
  EXPECT_EQ(result.rates, expected.rates);
  ASSERT_EQ(result.accuracies.size(), expected.accuracies.size());
  for (const auto& [step, accuracy] : expected.accuracies) {
    // Rounding may decide a near tie the other way, and so change one sample's
    // class.
    EXPECT_NEAR(result.accuracies.at(step), accuracy, 100 * tolerance)
        << "at step " << step;
  }
}

}  // namespace croupier
