// Seeded properties of whole streams, over random sizes and topologies.

#include <random>

#include "base/bytes.h"
#include "tests/support/fixture.h"

namespace croupier {
namespace {

class PropertiesTest : public ServiceTest,
                       public testing::WithParamInterface<int> {
 protected:
  int64_t UpTo(int64_t most) {
    return static_cast<int64_t>(1 + random_() % most);
  }

  ReaderOptions AnyTopology() {
    return {.batch_size = UpTo(5),
            .tail = static_cast<Tail>(random_() % 4),
            .world_size = UpTo(4),
            .workers = UpTo(4),
            .prefetch = UpTo(3) - 1};
  }

  // Checks every rank's batches against the deal's definition, given the
  // epoch's order from `position` on. Returns those of the last rank.
  std::vector<Batch> Check(ReaderOptions options, const KeyList& order,
                           int64_t position, int64_t global_step) {
    const int64_t length = std::ssize(order);
    const int64_t ranks = options.world_size.value_or(1);
    const int64_t full = (length - position) / (ranks * options.batch_size);
    const int64_t rest = (length - position) % (ranks * options.batch_size);
    std::vector<Batch> batches;
    int64_t tail_at = length - rest;
    for (int64_t rank = 0; rank < ranks; ++rank) {
      options.rank = rank;
      batches = Read(options);
      int64_t tail = rest / ranks;
      if (options.tail == Tail::kPad) tail = CeilDiv(rest, ranks);
      if (options.tail == Tail::kExact && rank < rest % ranks) ++tail;
      const bool has_tail = options.tail != Tail::kWhole &&
                            (options.tail == Tail::kExact ? rest : tail) > 0;
      EXPECT_EQ(std::ssize(batches), full + (has_tail ? 1 : 0));
      for (int64_t step = 0; step < std::ssize(batches); ++step) {
        const int64_t first =
            step < full ? position + (step * ranks + rank) * options.batch_size
                        : tail_at;
        KeyList expected;
        int64_t padding = 0;
        for (int64_t at :
             Keys(first, step < full ? options.batch_size : tail)) {
          expected.push_back(order[at % length]);
          padding += at >= length ? 1 : 0;
        }
        const Batch& batch = batches[step];
        EXPECT_EQ(KeyList(batch.keys().begin(), batch.keys().end()), expected);
        EXPECT_EQ(batch.padding(), padding);
        EXPECT_EQ(batch.global_step(), global_step + step);
      }
      tail_at += tail;
    }
    return batches;
  }

  std::mt19937_64 random_{static_cast<uint64_t>(GetParam())};
};

TEST_P(PropertiesTest, AnyTopologyResumesAnyOtherAtEveryStep) {
  const int64_t length = 20 + UpTo(70);
  Fill(length, UpTo(12), GetParam() % 2 == 0 ? RichSchema() : SchemaOf({}));
  ReaderOptions first = AnyTopology();
  first.seed = random_();
  first.window = UpTo(6);
  auto order_of = [&](int64_t epoch) {
    return RealKeys(Read({.batch_size = length,
                          .seed = first.seed,
                          .epoch = epoch,
                          .window = first.window}));
  };
  const KeyList order = order_of(0);
  ASSERT_EQ(Sorted(order), Keys(0, length));

  const int64_t global_batch = first.world_size.value_or(1) * first.batch_size;
  for (const Batch& batch : Check(first, order, 0, 0)) {
    ReaderOptions resumed = AnyTopology();
    resumed.cursor = batch.cursor();
    const int64_t done = batch.step() + 1;
    if (batch.last_in_epoch()) {
      Check(resumed, order_of(1), 0, done);
    } else {
      Check(resumed, order, done * global_batch, done);
    }
  }
}

TEST_P(PropertiesTest, SeparateWorkersTakeTheStepsInTurnAcrossEpochs) {
  Fill(20 + UpTo(70), UpTo(12));
  ReaderOptions options = AnyTopology();
  options.rank = UpTo(options.world_size.value_or(1)) - 1;
  options.position = UpTo(20);
  options.epochs = 3;
  const std::vector<Batch> merged = Read(options);
  std::vector<std::vector<Batch>> expected(options.workers);
  int64_t turn = 0;
  for (const Batch& batch : merged) {
    expected[turn++ % options.workers].push_back(batch);
    if (batch.last_in_epoch()) turn = 0;
  }
  for (int64_t worker = 0; worker < options.workers; ++worker) {
    options.worker = worker;
    EXPECT_EQ(RealKeys(Read(options)), RealKeys(expected[worker]));
  }
  options.worker.reset();
  options.epochs = 0;
  options.max_steps = UpTo(std::ssize(merged));
  EXPECT_EQ(RealKeys(Read(options)),
            RealKeys({merged.begin(), merged.begin() + options.max_steps}));
}

TEST_P(PropertiesTest, TheEndOfAnEpochPast32BitsIsDealtExactly) {
  const int64_t length = (int64_t{1} << 32) + UpTo(int64_t{1} << 40);
  FillRange(length);
  const KeyList last =
      RealKeys(Read({.batch_size = 50, .position = length - 50}));
  ASSERT_EQ(last.size(), 50U);
  KeyList dealt;
  for (int64_t rank = 0; rank < 3; ++rank) {
    for (int64_t key : RealKeys(Read({.batch_size = 4,
                                      .position = length - 50,
                                      .rank = rank,
                                      .world_size = 3,
                                      .workers = 2}))) {
      EXPECT_LT(key, length);
      dealt.push_back(key);
    }
  }
  EXPECT_EQ(Sorted(dealt), Sorted(last));
}

INSTANTIATE_TEST_SUITE_P(Seeds, PropertiesTest, testing::Range(0, 16));

}  // namespace
}  // namespace croupier
