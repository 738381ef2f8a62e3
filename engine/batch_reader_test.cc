#include "engine/batch_reader.h"

#include <algorithm>
#include <array>
#include <memory>
#include <string_view>

#include "base/limits.h"
#include "base/testing.h"
#include "engine/testing.h"
#include "samples/schema.h"
#include "samples/testing.h"
#include "sources/memory_source.h"

namespace croupier {
namespace {

using ::testing::UnorderedElementsAreArray;

v1::Schema Wide(int64_t bytes) {
  return SchemaOf({TensorField("x", v1::DTYPE_UINT8, {bytes}), TextField("t")});
}

// A sink that keeps the values that it is offered, as a transport that sends
// from the cache does.
class BorrowingSink : public PlainSink {
 public:
  bool Borrow(int field, std::string_view value,
              const std::shared_ptr<const Partition>& owner) override {
    ++borrowed;
    PlainSink::Borrow(field, value, owner);
    return true;
  }

  int borrowed = 0;
};

TEST(BatchReader, SmallBatchesShareAFrameAfterTheFirst) {
  const auto source = MemorySource::Make(RichSchema(), Keys(0, 205), 16);
  TestEngine engine;
  BatchReader reader(
      engine.cache, engine.usage,
      Must(engine.Plan(source, StartOfEpoch(*source, 0), {.batch_size = 10})));
  PlainSink sink;
  std::vector<int64_t> batches;
  while (!reader.done()) batches.push_back(Must(reader.Next(sink)).batches);
  EXPECT_THAT(batches, testing::ElementsAre(1, 19, 1));
  EXPECT_THAT(sink.keys(), UnorderedElementsAreArray(Keys(0, 205)));
  EXPECT_TRUE(sink.MatchesKeys(RichSchema()));
}

TEST(BatchReader, ALargeJobsFramesGrowWithTheCache) {
  const auto source = MemorySource::Make(Wide(8000), Keys(0, 8192), 512);
  const auto batches_in_frame = [&](int64_t cache_bytes) {
    TestEngine engine(cache_bytes);
    BatchReader reader(
        engine.cache, engine.usage,
        Must(engine.Plan(source, StartOfEpoch(*source, 0),
                         {.batch_size = 1, .world_size = 1024})));
    PlainSink sink;
    Must(reader.Next(sink));
    return Must(reader.Next(sink)).batches;
  };
  EXPECT_EQ(batches_in_frame(256 * kMiB), 4);
  EXPECT_EQ(batches_in_frame(1024 * kMiB), 4);
  EXPECT_EQ(batches_in_frame(1536 * kMiB), 6);
}

TEST(BatchReader, ASampleLargerThanAFrameGoesOutInPieces) {
  const auto source = MemorySource::Make(Wide(100'000), Keys(0, 5), 1);
  TestEngine engine(kMiB);
  BatchReader reader(
      engine.cache, engine.usage,
      Must(engine.Plan(source, StartOfEpoch(*source, 0), {.batch_size = 2})));
  PlainSink sink;
  int64_t started = 0;
  int64_t finished = 0;
  while (!reader.done()) {
    const BatchFrame frame = Must(reader.Next(sink));
    EXPECT_LT(frame.filled.bytes, 20'000);
    started += frame.filled.started;
    finished += frame.filled.finished;
  }
  EXPECT_EQ(started, 5);
  EXPECT_EQ(finished, 5);
  EXPECT_THAT(sink.keys(), UnorderedElementsAreArray(Keys(0, 5)));
  EXPECT_TRUE(sink.MatchesKeys(source->schema()));
}

TEST(BatchReader, LargeValuesAreOfferedToTheSinkAndChargedAsWholePartitions) {
  const auto source = MemorySource::Make(Wide(kBorrowBytes), Keys(0, 8), 8);
  TestEngine engine;
  BatchReader reader(
      engine.cache, engine.usage,
      Must(engine.Plan(source, StartOfEpoch(*source, 0), {.batch_size = 2})));
  BorrowingSink sink;
  const BatchFrame frame = Must(reader.Next(sink));
  EXPECT_EQ(sink.borrowed, 2);
  EXPECT_TRUE(sink.MatchesKeys(source->schema()));
  EXPECT_GE(engine.cache.stats().frame_bytes, 8 * kBorrowBytes);
}

TEST(BatchReader, JobsWhoseWindowsDoNotFitTogetherGetTheSameSamples) {
  const auto plain = MemorySource::Make(Wide(1000), Keys(0, 2000), 50);
  const auto other = MemorySource::Make(Wide(1000), Keys(5000, 2000), 50);
  for (const auto& source : {std::shared_ptr<const Source>(plain),
                             MixtureOf({{plain, 1500}, {other, 1500}})}) {
    TestEngine roomy;
    TestEngine tight(3 * kMiB / 2);
    std::array<PlainSink, 4> sinks;
    std::vector<std::unique_ptr<BatchReader>> jobs;
    auto start = [&](size_t job) { return StartOfEpoch(*source, 0, 16, job); };
    jobs.reserve(sinks.size());
    for (size_t job = 0; job < sinks.size(); ++job)
      jobs.push_back(std::make_unique<BatchReader>(
          tight.cache, tight.usage,
          Must(tight.Plan(source, start(job), {.batch_size = 10}))));
    int64_t frames = 0;
    while (!std::ranges::all_of(jobs, &BatchReader::done)) {
      for (size_t job = 0; job < jobs.size(); ++job) {
        if (jobs[job]->done()) continue;
        Must(jobs[job]->Next(sinks[job]));
        ++frames;
      }
    }
    // Without excerpts, each frame would read most of its window again.
    EXPECT_LT(tight.cache.stats().loads, 2 * frames);
    for (size_t job = 0; job < jobs.size(); ++job) {
      EXPECT_EQ(sinks[job].keys(),
                roomy.Read(source, start(job), {.batch_size = 10}).keys());
      EXPECT_TRUE(sinks[job].MatchesKeys(plain->schema()));
    }
  }
}

TEST(BatchReader, APartWithoutWeightsWeighsOneBesideOthers) {
  v1::Schema unweighted = RichSchema();
  unweighted.clear_weights();
  const auto mixture =
      MixtureOf({{MemorySource::Make(unweighted, Keys(0, 30), 7), 30},
                 {MemorySource::Make(RichSchema(), Keys(100, 3), 2), 60}});
  const PlainSink read =
      TestEngine().Read(mixture, StartOfEpoch(*mixture, 0), {.batch_size = 45});
  std::vector<float> weights;
  std::vector<int32_t> sources;
  for (const int64_t key : read.keys()) {
    weights.push_back(key < 100 ? 1 : WeightFor(key));
    sources.push_back(key < 100 ? 0 : 1);
  }
  EXPECT_EQ(read.Numbers<float>(Buffer::kWeights), weights);
  EXPECT_EQ(read.sources(), sources);
  EXPECT_TRUE(read.MatchesKeys(RichSchema()));
}

TEST(BatchReader, AFailedReadOrADeletionEndsTheStream) {
  const auto source = MemorySource::Make(RichSchema(), Keys(0, 50), 10);
  source->before_read = [] { return absl::DataLossError("bad disk"); };
  TestEngine engine;
  const StreamPlan plan =
      Must(engine.Plan(source, StartOfEpoch(*source, 0), {.batch_size = 5}));
  PlainSink sink;
  EXPECT_TRUE(Fails(BatchReader(engine.cache, engine.usage, plan).Next(sink),
                    Code::kDataLoss, "bad disk"));
  source->MarkDeleted();
  EXPECT_TRUE(Fails(BatchReader(engine.cache, engine.usage, plan).Next(sink),
                    Code::kNotFound, "deleted"));
  EXPECT_THAT(sink.keys(), testing::IsEmpty());
}

TEST(PlanStream, RefusesAWindowThatTheCacheCannotHold) {
  const auto source = MemorySource::Make(Wide(1000), Keys(0, 2000), 50);
  EXPECT_TRUE(Fails(TestEngine(kMiB).Plan(source, StartOfEpoch(*source, 0, 40),
                                          {.batch_size = 5}),
                    Code::kResourceExhausted, "--window 1"));
}

}  // namespace
}  // namespace croupier
