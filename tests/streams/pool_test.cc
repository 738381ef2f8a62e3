// Streams through a pool of servers in this process, against one server's.

#include <array>
#include <atomic>
#include <random>
#include <thread>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "client/connection/addresses.h"
#include "tests/support/fixture.h"

namespace croupier {
namespace {

constexpr int kServers = 4;

// The name `pool` stands for so many of the servers.
std::atomic<int> named;

std::vector<std::string> FakeDns(const std::string& name) {
  if (name == "dual") return {"127.0.0.1", "::1"};
  std::vector<std::string> ips;
  for (int i = 1; name == "pool" && i <= named; ++i)
    ips.push_back(absl::StrCat("127.0.0.", i));
  return ips;
}

// The servers have one port, each at its own loopback address.
class PoolTest : public testing::TestWithParam<int> {
 protected:
  PoolTest() {
    named = kServers;
    ReplaceDns(FakeDns);
    for (int i = 0; i < kServers; ++i) Start(i);
    pool_ = Client({.server = "pool" + port_, .pool = true});
  }

  void Start(int i, int64_t cache_bytes = kGiB) {
    servers_[i].reset();
    servers_[i] = Must(Server::Start({.data = TestPath(absl::StrCat("data", i)),
                                      .listen = {Address(i)},
                                      .cache_bytes = cache_bytes}));
    const std::string address = servers_[i]->addresses()[0];
    port_ = address.substr(address.rfind(':'));
  }

  std::string Address(int i) const {
    return absl::StrCat("127.0.0.", i + 1, port_);
  }
  Client One(int i) const { return Client({.server = Address(i)}); }

  void Append(int i, const v1::Schema& schema, const v1::Samples& samples,
              int64_t partition_samples) const {
    AppendOptions options = {"d", schema};
    options.partition_rule.set_max_samples(partition_samples);
    Must(One(i).Append(options, samples));
  }

  void Fill(int64_t count, int64_t partition_samples,
            const v1::Schema& schema = RichSchema()) const {
    const v1::Samples samples = SamplesFor(schema, Keys(0, count));
    for (int i = 0; i < kServers; ++i)
      Append(i, schema, samples, partition_samples);
  }

  int64_t Loads() const {
    int64_t loads = 0;
    for (int i = 0; i < kServers; ++i) {
      if (servers_[i]) loads += Must(One(i).GetStats()).partition_loads();
    }
    return loads;
  }

  int64_t InUse() const {
    return std::ranges::count(pool_.DescribePool("d"), "",
                              &PoolMember::absence);
  }

  static std::unique_ptr<Reader> Open(const Client& client,
                                      ReaderOptions options) {
    options.source = "d";
    options.world_size = options.world_size.value_or(1);
    return Must(client.Read(options));
  }

  // Reads up to `limit` batches from each, and returns how many there were.
  static int64_t ExpectSame(Reader& reader, Reader& reference,
                            int64_t limit = INT64_MAX) {
    const std::vector<Batch> batches = Drain(reader, limit);
    const std::vector<Batch> expected = Drain(reference, limit);
    EXPECT_EQ(Sizes(batches), Sizes(expected));
    for (size_t i = 0; i < std::min(batches.size(), expected.size()); ++i) {
      EXPECT_TRUE(std::ranges::equal(batches[i].keys(), expected[i].keys()));
      EXPECT_EQ(batches[i].cursor(), expected[i].cursor());
      EXPECT_EQ(batches[i].padding(), expected[i].padding());
    }
    return std::ssize(batches);
  }

  int64_t UpTo(int64_t most) {
    return static_cast<int64_t>(1 + random_() % most);
  }

  std::string port_ = ":0";
  std::array<std::unique_ptr<Server>, kServers> servers_;
  Client pool_;
  std::mt19937_64 random_{IsParameterized() ? static_cast<uint64_t>(GetParam())
                                            : 0};

 private:
  static bool IsParameterized() {
    return testing::UnitTest::GetInstance()
               ->current_test_info()
               ->value_param() != nullptr;
  }
};

TEST_P(PoolTest, GivesOneServersBatchesWhileServersStopAndRestart) {
  const int64_t length = 50 + UpTo(3000);
  Fill(length, UpTo(40));
  for (int round = 0; round < 8; ++round) {
    const int64_t ranks = UpTo(4);
    const ReaderOptions options = {.batch_size = UpTo(round % 2 == 0 ? 3 : 12),
                                   .tail = static_cast<Tail>(random_() % 4),
                                   .seed = random_(),
                                   .shuffle = round != 3,
                                   .window = UpTo(20),
                                   .position = UpTo(length),
                                   .rank = UpTo(ranks) - 1,
                                   .world_size = ranks,
                                   .workers = UpTo(3),
                                   .prefetch = UpTo(3) - 1,
                                   .epochs = 2};
    const auto reader = Open(pool_, options);
    const auto reference = Open(One(0), options);
    ExpectSame(*reader, *reference, UpTo(20));
    const int other = static_cast<int>(UpTo(kServers - 1));
    if (round % 4 == 1) servers_[other].reset();
    if (round % 4 == 2) Start(other);
    ExpectSame(*reader, *reference);
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, PoolTest, testing::Range(0, 4));

using PoolCases = PoolTest;

TEST_F(PoolCases, ReadsEachPartitionOnceAndThenOnlyALostShare) {
  Fill(2000, 10);
  const ReaderOptions options = {
      .batch_size = 16, .window = 20, .workers = 2, .epochs = 2};
  Drain(*Open(pool_, options));
  EXPECT_EQ(Loads(), 200);
  EXPECT_EQ(InUse(), kServers);
  servers_[2].reset();
  Drain(*Open(pool_, options));
  EXPECT_EQ(Loads(), 200);
  EXPECT_EQ(InUse(), kServers - 1);
}

TEST_F(PoolCases, MergesSamplesThatAreLargerThanAFrame) {
  Fill(24, 2, SchemaOf({TensorField("x", v1::DTYPE_UINT8, {40'000})}));
  // So small a cache has frames of 16 KiB.
  for (int i = 0; i < kServers; ++i) Start(i, 2 * kMiB);
  for (const int64_t batch_size : {1, 5}) {
    const ReaderOptions options = {.batch_size = batch_size};
    ExpectSame(*Open(pool_, options), *Open(One(0), options));
  }
}

TEST_F(PoolCases, HoldsAWindowOfThreeCachesAndOutlivesTheLossOfServers) {
  Fill(3072, 16, SchemaOf({TensorField("x", v1::DTYPE_UINT8, {1000})}));
  const KeyList order = RealKeys(Drain(*Open(One(0), {.batch_size = 32})));
  for (int i = 0; i < kServers; ++i) Start(i, 1100 * kKiB);
  const ReaderOptions options = {
      .source = "d", .batch_size = 32, .world_size = 1};
  EXPECT_TRUE(Fails(One(0).Read(options), Code::kResourceExhausted, "--cache"));
  EXPECT_TRUE(
      Fails(Client({.server = Address(0) + "," + Address(1), .pool = true})
                .Read(options),
            Code::kResourceExhausted, "the pool's 2 servers"));
  EXPECT_EQ(RealKeys(Drain(*Open(pool_, options))), order);
  for (int i = kServers - 1; i > 0; --i) {
    servers_[i].reset();
    const int64_t before = Loads();
    EXPECT_EQ(RealKeys(Drain(*Open(pool_, options))), order);
    // Without excerpts, each of the 96 batches would read much of the window.
    EXPECT_LE(Loads() - before, 9 * 192);
  }
}

TEST_F(PoolCases, LeavesOutServersThatLackTheDataOrHaveOtherData) {
  const v1::Schema schema = RichSchema();
  for (const int i : {0, 3})
    Append(i, schema, SamplesFor(schema, Keys(0, 300)), 7);
  Append(1, schema, SamplesFor(schema, Keys(1, 300)), 7);
  const ReaderOptions options = {.batch_size = 8, .epochs = 2};
  ExpectSame(*Open(pool_, options), *Open(One(0), options));
  const std::vector<PoolMember> members = pool_.DescribePool("d");
  EXPECT_THAT(members[1].absence, testing::HasSubstr("another source"));
  EXPECT_THAT(members[2].absence, testing::HasSubstr("\"d\""));
  EXPECT_EQ(InUse(), 2);
  EXPECT_TRUE(Fails(pool_.Read({.source = "e", .batch_size = 1}),
                    Code::kNotFound, "\"e\""));
}

TEST_F(PoolCases, TakesInAServerThatDnsNamesInMidEpoch) {
  Fill(1000, 10, SchemaOf({}));
  named = 2;
  const auto reader = Open(pool_, {.batch_size = 4, .epochs = 0});
  const auto reference = Open(One(0), {.batch_size = 4, .epochs = 0});
  ExpectSame(*reader, *reference, 5);
  EXPECT_EQ(InUse(), 2);
  named = kServers;
  while (InUse() < kServers && !HasFailure())
    ExpectSame(*reader, *reference, 50);
  const int64_t before = Must(One(3).GetStats()).partition_loads();
  ExpectSame(*reader, *reference, 1000);
  EXPECT_GT(Must(One(3).GetStats()).partition_loads(),
            std::min<int64_t>(before, 4));
}

TEST_F(PoolCases, CountsAServerOnceUnderTwoNames) {
  Fill(200, 10);
  pool_ = Client(
      {.server = Address(1) + ",pool" + port_ + "," + "ipv4:" + Address(0),
       .pool = true});
  Drain(*Open(pool_, {.batch_size = 8}));
  EXPECT_EQ(InUse(), kServers);
  EXPECT_EQ(Loads(), 20);
}

TEST_F(PoolCases, ReadsAShareOnceForStreamsInSeveralWindows) {
  Fill(6144, 16, SchemaOf({TensorField("x", v1::DTYPE_UINT8, {1000})}));
  for (int i = 0; i < kServers; ++i) Start(i, 3 * kMiB);
  std::vector<std::unique_ptr<Reader>> readers;
  readers.reserve(3);
  // Each reader is in its own epoch, so the windows are three times the data.
  for (int epoch = 0; epoch < 3; ++epoch) {
    readers.push_back(
        Open(pool_,
             {.batch_size = 32, .epoch = epoch, .window = 384, .workers = 16}));
  }
  for (const auto& reader : readers) Drain(*reader);
  EXPECT_EQ(Loads(), 384);
}

TEST_F(PoolCases, SkipsAndExplainsInAWindowThatOnlyThePoolHolds) {
  Fill(100'000, 1000, SchemaOf({}));
  for (int i = 0; i < kServers; ++i) Start(i, kMiB);
  const ReaderOptions options = {
      .source = "d", .batch_size = 100, .world_size = 1};
  EXPECT_TRUE(Fails(One(0).Read(options), Code::kResourceExhausted, "--cache"));
  const Batch second = Drain(*Open(pool_, options), 2)[1];
  EXPECT_EQ(Must(One(0).Skip(options, 2)), second.cursor());
  EXPECT_EQ(
      Must(One(0).Explain(options, second.keys()[0])).occurrences(0).step(), 1);
}

TEST_F(PoolCases, WaitsForAServerWhoseNameIsGoneIfTheOthersLackTheData) {
  Append(1, RichSchema(), SamplesFor(RichSchema(), Keys(0, 50)), 7);
  const std::string cursor = Open(One(1), {.batch_size = 8})->cursor();
  servers_[0].reset();
  servers_[0] = Must(Server::Start({.data = TestPath("data0"),
                                    .listen = {Address(0)},
                                    .store = {.read_only = true}}));
  named = 0;
  const ReaderOptions options = {
      .source = "d", .batch_size = 8, .cursor = cursor, .world_size = 1};
  ClientOptions client = {.server = "pool" + port_ + "," + Address(0),
                          .retry_timeout = absl::Milliseconds(100),
                          .pool = true};
  EXPECT_TRUE(Fails(Client(client).Read(options), Code::kUnavailable,
                    "lacks the data", "no other server"));
  client.retry_timeout = absl::Minutes(1);
  const std::jthread returns([] {
    absl::SleepFor(absl::Milliseconds(100));
    named = 2;
  });
  EXPECT_EQ(Drain(*Must(Client(client).Read(options))).size(), 7U);
}

TEST_F(PoolCases, ReportsAWrongRequestAtOnceWhileAMemberIsAway) {
  Fill(50, 10);
  ReaderOptions options = {.source = "e", .batch_size = 8, .world_size = 1};
  options.cursor = Open(pool_, options)->cursor();
  servers_[2].reset();
  EXPECT_TRUE(Fails(pool_.Read(options), Code::kNotFound, "\"e\""));
  // Nothing listens at this name's IPv6 address, and only a larger cache would
  // help.
  Append(0, RichSchema(), SamplesFor(RichSchema(), Keys(50, 20'000)), 10);
  Start(0, kMiB);
  EXPECT_TRUE(Fails(Client({.server = "dual" + port_, .pool = true})
                        .Read({.source = "d",
                               .batch_size = 8,
                               .window = 2000,
                               .world_size = 1}),
                    Code::kResourceExhausted, "--cache"));
}

TEST_F(PoolCases, TakesServersBackAtTheStartOfAnEpochHoweverShort) {
  const v1::Samples samples = SamplesFor(RichSchema(), Keys(0, 20));
  for (const int i : {0, 1, 2}) Append(i, RichSchema(), samples, 2);
  servers_[1].reset();
  Drain(*Open(pool_, {.batch_size = 20}));
  EXPECT_EQ(InUse(), 2);
  Start(1);
  Append(3, RichSchema(), samples, 2);
  // A DataLoader's parent only ever asks for headers.
  while (InUse() < 3) Open(pool_, {.batch_size = 20, .prefetch = 0});
  while (InUse() < 4) Drain(*Open(pool_, {.batch_size = 20}));
}

TEST_F(PoolCases, FailsOnceEveryServerHasStayedAway) {
  Fill(200, 10);
  pool_ = Client({.server = "pool" + port_,
                  .retry_timeout = absl::Milliseconds(200),
                  .pool = true});
  const auto reader = Open(pool_, {.batch_size = 8, .prefetch = 0});
  for (auto& server : servers_) server.reset();
  EXPECT_TRUE(Fails(reader->Next(), Code::kUnavailable, "cannot reach"));
}

}  // namespace
}  // namespace croupier
