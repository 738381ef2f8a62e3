// A primary and a replica of an earlier state of it.

#include "absl/time/clock.h"
#include "storage/backup.h"
#include "tests/support/fixture.h"

namespace croupier {
namespace {

class ReplicaTest : public ServiceTest {
 protected:
  ReplicaTest() {
    options_.backup_dir = TestPath("backups");
    Restart();
    FillRange(kSamples);
    Fill(100, 10, RichSchema(), 0, "small");
    Must(client_.CreateBackup());
    Must(Restore({options_.backup_dir, TestPath("replica")}));
    replica_ = Must(Server::Start({.data = TestPath("replica"),
                                   .listen = {"127.0.0.1:0"},
                                   .store = {.read_only = true}}));
    primary_address_ = options_.listen[0];
    replica_address_ = replica_->addresses()[0];
  }

  void Use(const std::string& servers,
           absl::Duration patience = absl::Seconds(30)) {
    client_ = Client({.server = servers, .retry_timeout = patience});
  }
  std::string Both() const { return primary_address_ + "," + replica_address_; }

  static int64_t Streams(const std::string& address) {
    return Must(Client({.server = address}).GetStats()).open_streams();
  }

  // The dataset has more samples than a stream's buffers hold.
  static constexpr int64_t kSamples = 4'000'000;
  std::unique_ptr<Server> replica_;
  std::string primary_address_;
  std::string replica_address_;
};

TEST_F(ReplicaTest, StreamsSpreadOverAListAndOverTheAddressesOfOneTarget) {
  for (const std::string& servers : {Both(), "ipv4:" + Both()}) {
    Use(servers);
    std::vector<std::unique_ptr<Reader>> readers;
    // The first few readers may open before both servers are connected.
    while (Streams(primary_address_) < 4 || Streams(replica_address_) < 4) {
      ASSERT_LT(readers.size(), 40U);
      readers.push_back(Must(Open({.batch_size = 1000, .prefetch = 0})));
      Drain(*readers.back(), 1);
    }
    readers.clear();
    while (Streams(primary_address_) + Streams(replica_address_) > 0)
      absl::SleepFor(absl::Milliseconds(1));
  }
}

TEST_F(ReplicaTest, EitherServerMayBeLostInMidEpoch) {
  const ReaderOptions job = {.batch_size = 1000, .workers = 2, .run = "job"};
  const KeyList expected = RealKeys(Read(job));
  for (const bool primary : {true, false}) {
    Use(Both());
    const auto reader = Must(Open(job));
    std::vector<Batch> batches = Drain(*reader, 10);
    (primary ? server_ : replica_).reset();
    for (const Batch& batch : Drain(*reader)) batches.push_back(batch);
    EXPECT_EQ(RealKeys(batches), expected);
    Restart();
  }
}

TEST_F(ReplicaTest, AReplicaThatIsBehindNeverServesAnotherOrder) {
  Fill(50, 10, RichSchema(), 100, "small");
  const ReaderOptions job = {
      .source = "small", .batch_size = 7, .workers = 3, .epochs = 4};
  const std::vector<Batch> expected = Read(job);
  Use(Both());
  EXPECT_EQ(RealKeys(Read(job)), RealKeys(expected));

  const ReaderOptions resumed = {
      .source = "small", .batch_size = 7, .cursor = expected[0].cursor()};
  Use(replica_address_);
  EXPECT_TRUE(Fails(Open(resumed), Code::kFailedPrecondition,
                    "replica lacks the data", "150", "100"));
  server_.reset();
  Use(Both(), absl::Seconds(1));
  EXPECT_TRUE(Fails(Open(resumed), Code::kUnavailable, "replica lacks the data",
                    "no other server"));
}

TEST_F(ReplicaTest, ThePrimaryChecksARunWhileItIsUp) {
  Must(Open({.batch_size = 10, .seed = 1, .run = "job"}));
  const std::string cursor =
      Must(Open({.batch_size = 10, .seed = 2}))->cursor();
  Use(Both());
  for (int i = 0; i < 6; ++i) {
    EXPECT_TRUE(Fails(Open({.batch_size = 10, .cursor = cursor, .run = "job"}),
                      Code::kFailedPrecondition, "seed 1"));
  }
}

TEST_F(ReplicaTest, AServerAtItsLimitPassesStreamsOnAndKeepsItsReason) {
  FillRange(kSamples, "new");
  options_.max_streams = 1;
  Restart();
  const auto only = Must(Open({.batch_size = 1000, .prefetch = 0}));
  Use(Both());
  for (int i = 0; i < 4; ++i)
    EXPECT_EQ(Read({.source = "small", .batch_size = 50}).size(), 2U);
  client_ = Client({.server = Both(), .retry_timeout = absl::Seconds(2)});
  EXPECT_TRUE(Fails(Open({.source = "new", .batch_size = 1}),
                    Code::kResourceExhausted, "--max-streams"));
}

TEST_F(ReplicaTest, WritesAndPinsFindThePrimaryAnywhereInTheList) {
  Use(replica_address_ + "," + primary_address_);
  Fill(50, 10, RichSchema(), 100, "small");
  Fill(5, 0, SchemaOf({}), 0, "new");
  EXPECT_EQ(Must(client_.Describe("new")).samples(), 5);
  EXPECT_TRUE(Fails(client_.Describe("none"), Code::kNotFound, "none"));
  const auto reader = Must(Open({.source = "small",
                                 .batch_size = 200,
                                 .prefetch = 0,
                                 .epochs = 2,
                                 .run = "job",
                                 .follow = true}));
  EXPECT_EQ(Drain(*reader, 1)[0].size(), 150);
  Fill(10, 10, RichSchema(), 150, "small");
  EXPECT_EQ(Drain(*reader).at(0).size(), 160);
  Must(client_.Delete("new"));
}

TEST_F(ReplicaTest, AloneItServesARunFromACursorAndRefusesTheRest) {
  const std::string cursor =
      Must(Open({.source = "small", .batch_size = 10, .run = "job"}))->cursor();
  Use(replica_address_);
  EXPECT_TRUE(Stats().read_only());
  EXPECT_EQ(Read({.source = "small",
                  .batch_size = 10,
                  .cursor = cursor,
                  .epochs = 2,
                  .run = "job"})
                .size(),
            20U);
  EXPECT_TRUE(Fails(Open({.batch_size = 10, .run = "job"}),
                    Code::kFailedPrecondition, "needs the primary"));
  EXPECT_TRUE(
      Fails(client_.Delete("d"), Code::kFailedPrecondition, "read-only"));
  EXPECT_TRUE(
      Fails(client_.DeleteRun("job"), Code::kFailedPrecondition, "read-only"));
  EXPECT_TRUE(Fails(client_.CreateDataset("e", {}), Code::kFailedPrecondition,
                    "read-only"));
}

TEST_F(ReplicaTest, AStreamGoesOnFromTheReplicaPastDamageOnThePrimary) {
  const ReaderOptions job = {.source = "small", .batch_size = 10, .workers = 2};
  const KeyList expected = RealKeys(Read(job));
  server_.reset();
  for (const auto& entry :
       std::filesystem::directory_iterator(options_.data + "/rocksdb")) {
    if (entry.path().extension() == ".sst" && entry.file_size() > 10'000)
      FlipByte(entry.path(), 8000);
  }
  Restart();
  EXPECT_THAT(Must(client_.Verify("small")).damage(),
              testing::Not(testing::IsEmpty()));
  Use(Both());
  EXPECT_EQ(RealKeys(Read(job)), expected);
}

}  // namespace
}  // namespace croupier
