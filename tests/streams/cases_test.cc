// Faults that users of other loaders report, one test for each kind.

#include "tests/support/fixture.h"

namespace croupier {
namespace {

using ::testing::ElementsAre;

class CasesTest : public ServiceTest {
 protected:
  // Every rank's batches, a step at a time.
  std::vector<Batch> ReadAll(ReaderOptions options) {
    std::vector<std::vector<Batch>> ranks;
    for (int64_t rank = 0; rank < options.world_size; ++rank) {
      options.rank = rank;
      ranks.push_back(Read(options));
      EXPECT_EQ(ranks.back().size(), ranks[0].size());
    }
    std::vector<Batch> batches;
    for (size_t step = 0; step < ranks[0].size(); ++step) {
      for (const auto& rank : ranks) batches.push_back(rank.at(step));
    }
    return batches;
  }
};

int64_t Padding(const std::vector<Batch>& batches) {
  int64_t padding = 0;
  for (const Batch& batch : batches) padding += batch.padding();
  return padding;
}

TEST_F(CasesTest, RanksAreShardedBeforeWorkers) {
  Fill(400, 100);
  std::vector<Batch> all;
  for (int64_t rank : {0, 1}) {
    for (int64_t worker = 0; worker < 8; ++worker) {
      const auto batches = Read({.batch_size = 10,
                                 .rank = rank,
                                 .world_size = 2,
                                 .workers = 8,
                                 .worker = worker});
      EXPECT_EQ(batches.size(), worker < 4 ? 3U : 2U);
      all.insert(all.end(), batches.begin(), batches.end());
    }
  }
  EXPECT_EQ(Sorted(RealKeys(all)), Keys(0, 400));
}

TEST_F(CasesTest, WorkersDoNotEachReplayTheStream) {
  Fill(8);
  const auto batches = Read({.batch_size = 2, .workers = 2});
  EXPECT_EQ(batches.size(), 4U);
  EXPECT_EQ(Sorted(RealKeys(batches)), Keys(0, 8));
}

TEST_F(CasesTest, ARankWithAnotherSeedIsRefused) {
  Fill(12);
  ReaderOptions options = {
      .batch_size = 1, .seed = 41, .world_size = 4, .run = "job"};
  for (int64_t rank : {0, 1, 2}) {
    options.rank = rank;
    EXPECT_EQ(Read(options).size(), 3U);
  }
  options.rank = 3;
  options.seed = 42;
  EXPECT_TRUE(
      Fails(Open(options), Code::kFailedPrecondition, "seed 42", "seed 41"));
}

TEST_F(CasesTest, NoRankLacksTheLastBatch) {
  Fill(5);
  auto sizes = [&](Tail tail) {
    return Sizes(ReadAll({.batch_size = 2, .tail = tail, .world_size = 2}));
  };
  EXPECT_THAT(sizes(Tail::kPad), ElementsAre(2, 2, 1, 1));
  EXPECT_THAT(sizes(Tail::kExact), ElementsAre(2, 2, 1, 0));
  EXPECT_THAT(sizes(Tail::kDrop), ElementsAre(2, 2));
  EXPECT_THAT(sizes(Tail::kWhole), ElementsAre(2, 2));
}

TEST_F(CasesTest, PaddingIsMarked) {
  Fill(21);
  const auto padded = ReadAll({.batch_size = 4, .world_size = 2});
  EXPECT_EQ(Padding(padded), 1);
  EXPECT_EQ(padded.back().keys().back(), padded.front().keys().front());
  EXPECT_EQ(padded.back().global_real_samples(), 5);
  const auto exact =
      ReadAll({.batch_size = 4, .tail = Tail::kExact, .world_size = 2});
  EXPECT_EQ(Padding(exact), 0);
  EXPECT_EQ(Sorted(RealKeys(exact)), Keys(0, 21));
}

TEST_F(CasesTest, TheDatasetIsSmallerThanTheWorld) {
  Fill(3);
  const auto batches = ReadAll({.batch_size = 5, .world_size = 7});
  ASSERT_EQ(Sizes(batches), KeyList(7, 1));
  EXPECT_EQ(Sorted(RealKeys(batches)), Keys(0, 3));
  EXPECT_EQ(Padding(batches), 4);
  for (int rank = 3; rank < 7; ++rank) {
    EXPECT_EQ(batches[rank].keys()[0], batches[rank % 3].keys()[0]);
  }
}

TEST_F(CasesTest, TheLengthAgreesWithIteration) {
  Fill(10);
  const auto reader = Must(Open({.batch_size = 4, .workers = 2}));
  EXPECT_EQ(reader->steps(), 3);
  EXPECT_THAT(Sizes(Drain(*reader)), ElementsAre(4, 4, 2));
}

TEST_F(CasesTest, LongLivedWorkersSeeTheNewEpoch) {
  Fill(100);
  KeyList expected = RealKeys(Read({.batch_size = 10, .prefetch = 0}));
  const KeyList second =
      RealKeys(Read({.batch_size = 10, .epoch = 1, .prefetch = 0}));
  EXPECT_NE(expected, second);
  expected.insert(expected.end(), second.begin(), second.end());
  EXPECT_EQ(RealKeys(Read({.batch_size = 10, .workers = 2, .epochs = 2})),
            expected);
}

TEST_F(CasesTest, EveryPrefetchDepthGivesOneOrder) {
  Fill(500, 20);
  const KeyList expected = RealKeys(Read({.batch_size = 7, .prefetch = 0}));
  EXPECT_NE(expected, Keys(0, 500));
  for (int64_t prefetch : {0, 1, 2, 1000}) {
    EXPECT_EQ(
        RealKeys(Read({.batch_size = 7, .workers = 3, .prefetch = prefetch})),
        expected);
  }
}

TEST_F(CasesTest, ShuffleOffIsTheOrderOfIngestWithAnyThreads) {
  Fill(500, 20);
  for (int64_t workers : {1, 2, 16, 100}) {
    EXPECT_EQ(
        RealKeys(Read({.batch_size = 7, .shuffle = false, .workers = workers})),
        Keys(0, 500));
  }
}

TEST_F(CasesTest, ACheckpointDoesNotCountPrefetchedBatches) {
  Fill(1000);
  const auto reader =
      Must(Open({.batch_size = 10, .workers = 4, .prefetch = 500}));
  ASSERT_EQ(Drain(*reader, 4).back().step(), 3);
  const auto resumed = Read({.batch_size = 10, .cursor = reader->cursor()});
  EXPECT_EQ(resumed.front().step(), 4);
  EXPECT_EQ(RealKeys(resumed), RealKeys(Drain(*reader)));
}

TEST_F(CasesTest, ResumingReadsNoEarlierWindow) {
  Fill(1'000'000, 100);
  // Windows of 250 partitions: this reads the rest of one, and the next.
  EXPECT_EQ(
      Read({.batch_size = 100, .position = 660'000, .max_steps = 400}).size(),
      400U);
  EXPECT_EQ(Stats().partition_loads(), 500);
}

TEST_F(CasesTest, AChangeOfWorldSizeKeepsThePlace) {
  Fill(48, 5);
  const auto before = ReadAll({.batch_size = 2, .world_size = 4});
  const auto after = ReadAll(
      {.batch_size = 4, .cursor = before[11].cursor(), .world_size = 2});
  EXPECT_EQ(after.front().position(), 24);
  EXPECT_EQ(after.front().step(), 3);
  EXPECT_EQ(Sizes(after), KeyList(6, 4));
  EXPECT_EQ(RealKeys(after), RealKeys({before.begin() + 12, before.end()}));
}

TEST_F(CasesTest, ABatchPastGrpcsLimitArrivesWhole) {
  Fill(70, 0, SchemaOf({TensorField("image", v1::DTYPE_UINT8, {3, 224, 224})}));
  const auto batches = Read({.batch_size = 32});
  EXPECT_THAT(Sizes(batches), ElementsAre(32, 32, 6));
  EXPECT_EQ(batches[0].field(0).bytes().size(), 32U * 150'528);
}

TEST_F(CasesTest, PayloadsMatchTheirKeysOnEveryPath) {
  Fill(3000, 50, RichSchema(), -1000);
  EXPECT_EQ(Sorted(RealKeys(
                ReadAll({.batch_size = 9, .window = 7, .world_size = 7}))),
            Keys(-1000, 3000));
  KeyList keys = RealKeys(Read({.batch_size = 3000}));
  keys.push_back(keys[5]);
  const SampleSet got = Must(client_.Get("d", keys));
  EXPECT_EQ(KeyList(got.keys().begin(), got.keys().end()), keys);
  ExpectMatchesKeys(got);
}

}  // namespace
}  // namespace croupier
