// Large samples, small caches, and readers that stall.

#include <thread>

#include "absl/time/clock.h"
#include "tests/support/fixture.h"

namespace croupier {
namespace {

v1::Schema OfBytes(int64_t bytes) {
  return SchemaOf({TensorField("x", v1::DTYPE_UINT8, {bytes})});
}

class MemoryTest : public ServiceTest {
 protected:
  void UseCache(int64_t bytes) {
    options_.cache_bytes = bytes;
    Restart();
  }
};

TEST_F(MemoryTest, ASampleOf64MebibytesArrivesWhole) {
  Fill(2, 0,
       SchemaOf({TextField("before"),
                 TensorField("x", v1::DTYPE_UINT8, {64 * kMiB}),
                 BytesField("after")}));
  EXPECT_EQ(Read({.batch_size = 2}).at(0).field(1).bytes().size(), 128U << 20);
  ExpectMatchesKeys(Must(client_.Get("d", KeyList{1})));
}

TEST_F(MemoryTest, SamplesOfAPartitionEachNeedNoWindowInMemory) {
  UseCache(4 * kMiB);
  Fill(30, 0, OfBytes(700'000));
  EXPECT_EQ(Sorted(RealKeys(Read({.batch_size = 12}))), Keys(0, 30));
  EXPECT_LE(Stats().cache_bytes(), 4 * kMiB);
  EXPECT_EQ(Stats().partition_loads(), 30);
}

TEST_F(MemoryTest, SmallAndLargeValuesMixInOneColumn) {
  // The values have from 0 to 95,000 bytes, so some are copied and some are
  // borrowed.
  Fill(200, 0, SchemaOf({RowsField("x", v1::DTYPE_UINT8, {5000})}));
  const KeyList expected = RealKeys(Read({.batch_size = 3, .window = 2}));
  EXPECT_EQ(Sorted(expected), Keys(0, 200));
  UseCache(3 * kMiB);
  EXPECT_EQ(RealKeys(Read({.batch_size = 70, .window = 2})), expected);
}

TEST_F(MemoryTest, AWindowThatCannotFitIsRefusedWithFlagsThatWork) {
  UseCache(8 * kMiB);
  Fill(12'000, 0, OfBytes(1000));
  EXPECT_TRUE(Fails(Open({.batch_size = 10}), Code::kResourceExhausted,
                    "--window 5", "--cache 16MiB"));
  EXPECT_EQ(RealKeys(Read({.batch_size = 100, .window = 5})).size(), 12'000U);
  EXPECT_TRUE(Open({.batch_size = 10, .columns = v1::Columns()}).ok());
  UseCache(16 * kMiB);
  EXPECT_EQ(RealKeys(Read({.batch_size = 100})).size(), 12'000U);
}

TEST_F(MemoryTest, ManyRanksLoadEachPartitionOnce) {
  Fill(40'000, 500, RichSchema());
  {
    std::array<std::jthread, 8> ranks;
    for (int64_t rank = 0; rank < 8; ++rank) {
      ranks[rank] = std::jthread([this, rank] {
        Read({.batch_size = 16, .window = 10, .rank = rank, .world_size = 8});
      });
    }
  }
  EXPECT_EQ(Stats().partition_loads(), 80);
}

TEST_F(MemoryTest, TheNextWindowIsReadAhead) {
  UseCache(64 * kMiB);
  Fill(20'000, 1000, OfBytes(1000));
  // The second window is only begun, so its one sample needs one partition.
  Read({.batch_size = 1, .window = 10, .max_steps = 10'001});
  const absl::Time deadline = absl::Now() + absl::Seconds(30);
  while (Stats().partition_loads() < 20 && absl::Now() < deadline) {
    absl::SleepFor(absl::Milliseconds(5));
  }
  EXPECT_EQ(Stats().partition_loads(), 20);
}

TEST_F(MemoryTest, FromTheSecondEpochOnTheNextOneIsReadAhead) {
  UseCache(16 * kMiB);
  Fill(60'000, 1000, OfBytes(1000));
  Read({.batch_size = 100, .epoch = 1, .window = 4});
  const absl::Time deadline = absl::Now() + absl::Seconds(30);
  while (Stats().partition_loads() <= 60 && absl::Now() < deadline) {
    absl::SleepFor(absl::Milliseconds(5));
  }
  EXPECT_GT(Stats().partition_loads(), 60);
  EXPECT_LE(Stats().partition_loads(), 64);
}

TEST_F(MemoryTest, StalledReadersStayInTheBudgetAndDelayNobody) {
  UseCache(16 * kMiB);
  Fill(800, 0, OfBytes(40'000));
  std::vector<std::unique_ptr<Reader>> stalled;
  for (uint64_t seed = 0; seed < 30; ++seed) {
    client_ = Client({.server = options_.listen[0]});
    stalled.push_back(Must(
        Open({.batch_size = 8, .seed = seed, .window = 4, .prefetch = 0})));
  }
  EXPECT_EQ(RealKeys(Read({.batch_size = 8, .window = 4})).size(), 800U);
  EXPECT_LE(Stats().cache_bytes(), 16 * kMiB);
  EXPECT_EQ(RealKeys(Drain(*stalled[0])).size(), 800U);
}

TEST_F(MemoryTest, ACrowdedCacheChangesNoBatch) {
  Fill(30'000, 300, RichSchema());
  std::vector<ReaderOptions> jobs;
  std::vector<KeyList> expected;
  for (int64_t job = 0; job < 12; ++job) {
    jobs.push_back({.batch_size = 1 + job * job * 20,
                    .seed = job / 2,
                    .window = 10,
                    .position = job,
                    .rank = job % 2,
                    .world_size = 2,
                    .workers = 1 + job % 3,
                    .prefetch = 0});
    expected.push_back(RealKeys(Read(jobs.back())));
  }
  UseCache(kMiB);
  std::vector<std::unique_ptr<Reader>> readers;
  readers.reserve(jobs.size());
  for (const ReaderOptions& job : jobs) readers.push_back(Must(Open(job)));
  for (size_t job = 0; job < jobs.size(); ++job) {
    EXPECT_EQ(RealKeys(Drain(*readers[job])), expected[job]);
  }
  EXPECT_LE(Stats().cache_bytes(), kMiB);
}

TEST_F(MemoryTest, StreamsPastTheLimitAreRefusedUntilOneCloses) {
  options_.max_streams = 2;
  Restart();
  FillRange(int64_t{1} << 40);
  auto first = Must(Open({.batch_size = 100}));
  const auto second = Must(Open({.batch_size = 100}));
  const Client hasty(
      {.server = options_.listen[0], .retry_timeout = absl::Seconds(1)});
  EXPECT_TRUE(
      Fails(hasty.Read({.source = "d", .batch_size = 100, .world_size = 1}),
            Code::kResourceExhausted, "--max-streams"));
  // The server learns of this a moment later.
  first.reset();
  EXPECT_TRUE(Open({.batch_size = 100}).ok());
}

TEST_F(MemoryTest, ABatchIsJudgedByTheColumnsAskedFor) {
  Fill(20, 0,
       SchemaOf({RowsField("video", v1::DTYPE_UINT8, {20'000}),
                 TextField("caption")}));
  Restart();
  const KeyList keys(50'000, 3);
  v1::Columns columns;
  columns.add_fields("caption");
  EXPECT_EQ(Must(client_.Get("d", keys, columns)).size(), 50'000);
  EXPECT_TRUE(Fails(client_.Get("d", keys), Code::kResourceExhausted, "2 GiB"));
}

TEST_F(MemoryTest, ABatchPastTheLimitIsRefusedAtOnce) {
  FillRange(int64_t{1} << 40);
  EXPECT_TRUE(Fails(Open({.batch_size = 1 << 29}), Code::kResourceExhausted,
                    "4 GiB", "2 GiB"));
}

}  // namespace
}  // namespace croupier
