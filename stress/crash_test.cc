// Killed servers, power cuts and full disks, against a ledger of the writes.

#include <atomic>
#include <thread>

#include "absl/time/clock.h"
#include "demo/server_process.h"
#include "storage/rocks/faulty_disk.h"
#include "stress/ledger.h"
#include "stress/scale.h"
#include "tests/support/fixture.h"

namespace croupier {
namespace {

// An append writes the last partition again, and the old one stays until it is
// compacted.
constexpr int64_t kSlackBytes = 48 * kMiB;
// RocksDB's own files take at most this much when there is no dataset.
constexpr int64_t kEmptyBytes = kMiB;

Client Impatient(const std::string& address) {
  return Client({.server = address, .retry_timeout = absl::ZeroDuration()});
}

// Runs two writers at once.
class Writers {
 public:
  explicit Writers(std::mt19937_64& random)
      : ledgers_{Ledger("a", random()), Ledger("b", random())} {}

  // Both writers go on until a write fails, which `meanwhile` must bring about.
  std::array<absl::Status, 2> RunUntilFailure(
      const std::string& address, const std::function<void()>& meanwhile) {
    std::array<absl::Status, 2> failures;
    std::array<std::jthread, 2> threads;
    for (size_t i = 0; i < threads.size(); ++i) {
      threads[i] = std::jthread([&, i] {
        for (const Client client = Impatient(address); failures[i].ok();)
          failures[i] = ledgers_[i].Write(client);
      });
    }
    meanwhile();
    threads = {};
    return failures;
  }

  void Check(const Client& client, const std::string& folder,
             int64_t other_bytes = 0) {
    for (Ledger& ledger : ledgers_) ledger.Check(client);
    auto measure = [&] {
      return FolderBytes(folder) - other_bytes - ledgers_[0].bytes() -
             ledgers_[1].bytes();
    };
    // A compaction that the restart began has its files twice for a moment.
    int64_t excess = measure();
    for (int tries = 0; excess >= kSlackBytes && tries < 200; ++tries) {
      absl::SleepFor(absl::Milliseconds(100));
      excess = measure();
    }
    EXPECT_LT(excess, kSlackBytes);
    most_excess_ = std::max(most_excess_, excess);
  }

  void Finish(const Client& client, const std::string& folder,
              std::string_view what) {
    Ledger::Counts all;
    for (Ledger& ledger : ledgers_) {
      ledger.DeleteAll(client);
      all.acknowledged += ledger.counts().acknowledged;
      all.failed_whole += ledger.counts().failed_whole;
      all.failed_absent += ledger.counts().failed_absent;
    }
    EXPECT_GT(all.acknowledged, 0);
    EXPECT_LT(FolderBytes(folder), kEmptyBytes);
    PrintResult(what, ": ", all.acknowledged,
                " writes acknowledged; of those that failed, ",
                all.failed_whole, " whole and ", all.failed_absent,
                " absent; at most ", most_excess_ / kMiB,
                " MiB on disk beyond the samples, and ",
                FolderBytes(folder) / kKiB, " KiB once all are deleted");
  }

 private:
  std::array<Ledger, 2> ledgers_;
  int64_t most_excess_ = 0;
};

TEST(Crash, KillsLoseNoAcknowledgedWriteAndNoStreamsPlace) {
  std::mt19937_64 random = SeededRandom();
  const auto server = Must(ServerProcess::Start("server/croupier-server"));
  const ClientOptions patient = {.server = server->address()};
  const v1::Schema schema =
      SchemaOf({TensorField("x", v1::DTYPE_UINT8, {4000})});
  Must(Client(patient).Append({"streamed", schema},
                              SamplesFor(schema, Keys(0, 5000))));
  ReaderOptions reading = {.source = "streamed",
                           .batch_size = 50,
                           .window = 4,
                           .world_size = 1,
                           .workers = 2};
  const KeyList expected =
      RealKeys(Drain(*Must(Client(patient).Read(reading))));
  std::atomic<int64_t> epochs = 0;
  std::jthread streamer([&](const std::stop_token& stop) {
    for (const Client client(patient); !stop.stop_requested(); ++epochs) {
      ASSERT_EQ(RealKeys(Drain(*Must(client.Read(reading)))), expected);
    }
  });

  Writers writers(random);
  const int64_t kills = Scaled(12, 500);
  for (int64_t kill = 0; kill < kills && !HasFailure(); ++kill) {
    writers.RunUntilFailure(server->address(), [&] {
      absl::SleepFor(absl::Milliseconds(kill == 0 ? 2000 : random() % 400));
      server->Kill();
    });
    Must(server->Restart());
    writers.Check(Client(patient), server->folder(), 5000 * 4016);
  }
  streamer = {};
  Must(Client(patient).Delete("streamed"));
  writers.Finish(Client(patient), server->folder(),
                 absl::StrCat(kills, " kills, with ", epochs.load(),
                              " epochs streamed through them"));
}

class FaultyDiskTest : public ServiceTest {
 protected:
  FaultyDiskTest() {
    options_.store.env = disk_.env();
    Restart();
  }
  ~FaultyDiskTest() override { server_.reset(); }

  FaultyDisk disk_{options_.data};
  std::mt19937_64 random_ = SeededRandom();
  Writers writers_{random_};
};

TEST_F(FaultyDiskTest, PowerCutsLoseNoAcknowledgedWrite) {
  const int64_t cuts = Scaled(25, 500);
  int64_t lost = 0;
  for (int64_t cut = 0; cut < cuts && !HasFailure(); ++cut) {
    disk_.CutPowerAfter(static_cast<int64_t>(random_() % 150));
    writers_.RunUntilFailure(options_.listen[0], [] {});
    ASSERT_FALSE(disk_.powered());
    server_.reset();
    lost += disk_.RestorePower(random_);
    if (random_() % 3 == 0) {
      // The power fails again while the server recovers.
      disk_.CutPowerAfter(static_cast<int64_t>(random_() % 30));
      Server::Start(options_).IgnoreError();
      lost += disk_.RestorePower(random_);
    }
    Restart();
    writers_.Check(client_, options_.data);
  }
  EXPECT_GT(lost, 0);
  writers_.Finish(
      client_, options_.data,
      absl::StrCat(cuts, " power cuts that dropped ", lost / kMiB, " MiB"));
}

TEST_F(FaultyDiskTest, PowerCutsChangeNoPipelinesSelections) {
  const int64_t triggers = Scaled(40, 600);
  Fill(triggers * 10, 50);
  auto create = [&](const char* id) {
    v1::PipelineSettings settings;
    settings.set_id(id);
    settings.set_dataset("d");
    settings.set_every_samples(10);
    settings.set_keep(2);
    settings.set_strategy(R"({"name": "CoresetStrategy",
        "presampling_config": {"strategy": "RandomNoReplacement", "ratio": 20}})");
    Must(client_.CreatePipeline(settings));
  };
  auto last = [&](const char* id) {
    return Must(client_.Describe(
                    Must(client_.WaitForTrigger(id, triggers - 1)).selection()))
        .identity();
  };
  create("calm");
  const std::string expected = last("calm");
  create("cut");
  int64_t cuts = 0;
  for (int64_t fired = 0; fired < triggers; ++cuts) {
    disk_.CutPowerAfter(static_cast<int64_t>(random_() % 60));
    while (disk_.powered() && fired < triggers)
      fired = Must(client_.DescribePipeline("cut")).triggers();
    server_.reset();
    disk_.RestorePower(random_);
    Restart();
    ASSERT_GE(Must(client_.DescribePipeline("cut")).triggers(), fired);
  }
  // Each selection depends on all that the triggers before it have used.
  EXPECT_EQ(last("cut"), expected);
  while (Must(client_.List()).size() > 5)
    absl::SleepFor(absl::Milliseconds(10));
  PrintResult(triggers, " triggers through ", cuts,
              " power cuts: the same last selection as with none");
}

TEST_F(FaultyDiskTest, AFullDiskStopsWritesAloneAndOnlyUntilThereIsRoom) {
  Fill(100, 10);
  const auto following = Must(Open({.batch_size = 10, .run = "job"}));
  const std::string next_epoch = Drain(*following).back().cursor();
  const int64_t rounds = Scaled(12, 100);
  for (int64_t round = 0; round < rounds && !HasFailure(); ++round) {
    // Another program fills the disk in the middle of a write.
    const auto failures = writers_.RunUntilFailure(options_.listen[0], [&] {
      absl::SleepFor(absl::Milliseconds(round == 0 ? 2000 : random_() % 200));
      disk_.SetCapacity(0);
    });
    for (const absl::Status& failure : failures) {
      EXPECT_TRUE(Fails(failure, Code::kResourceExhausted, "disk is full"));
    }
    EXPECT_EQ(
        Read({.batch_size = 10, .cursor = next_epoch, .run = "job"}).size(),
        10U);
    disk_.SetCapacity(INT64_MAX);
    Fill(1, 10, SchemaOf({}), 100 + round);
    writers_.Check(client_, options_.data);
    if (round % 4 == 3) Restart();
  }
  Must(client_.Delete("d"));
  writers_.Finish(client_, options_.data, absl::StrCat(rounds, " full disks"));
}

TEST_F(FaultyDiskTest, AnAppendWhoseSyncFailsSaysTrulyWhetherItIsStored) {
  const v1::Schema schema =
      SchemaOf({TensorField("x", v1::DTYPE_UINT8, {10'000})});
  int64_t stored = 1;
  int refusals = 0;
  Fill(stored, 0, schema);
  // The larger append bypasses the log.
  for (const int64_t count : {2, 1000}) {
    for (int round = 0; round < 8; ++round) {
      SCOPED_TRACE(absl::StrCat(count, " samples, round ", round));
      AppendOptions options = {"d", schema};
      options.repeatable = round % 2 == 1;
      disk_.FailOneSyncAfter(round / 2);
      const auto receipt = client_.Append(options, [&](Appender& appender) {
        return appender.Write(SamplesFor(schema, Keys(stored, count)));
      });
      disk_.FailOneSyncAfter(-1);
      if (receipt.ok()) {
        stored += count;
      } else {
        ++refusals;
        EXPECT_FALSE(options.repeatable);
        EXPECT_THAT(receipt.status().message(),
                    testing::ContainsRegex("its disk.*nothing was stored"));
      }
      Restart();
      ASSERT_EQ(Must(client_.Describe("d")).samples(), stored);
    }
  }
  EXPECT_GE(refusals, 2);
}

TEST_F(FaultyDiskTest, ADiskThatIngestsHaveFilledCanBeClearedByDeleting) {
  disk_.SetCapacity(30 * kMiB);
  const v1::Schema schema =
      SchemaOf({TensorField("x", v1::DTYPE_UINT8, {10'000})});
  int64_t stored = 0;
  auto append = [&](int64_t count) {
    return client_.Append({"d", schema},
                          SamplesFor(schema, Keys(stored, count)));
  };
  for (int64_t count : {1000, 200, 10}) {
    while (append(count).ok()) stored += count;
    EXPECT_TRUE(Fails(append(count), Code::kResourceExhausted, "disk is full"));
  }
  EXPECT_GE(stored, 2000);
  EXPECT_EQ(std::ssize(RealKeys(Read({.batch_size = 100}))), stored);
  Must(client_.Delete("d"));
  EXPECT_EQ(append(1000).status(), absl::OkStatus());
}

TEST_F(ServiceTest, AFlippedByteIsDataLossAndNeverAWrongSample) {
  std::mt19937_64 random = SeededRandom();
  Fill(40'000, 2000, RichSchema());
  const KeyList expected = RealKeys(Read({.batch_size = 1000}));
  server_.reset();
  const std::string file = LargestFile(options_.data);
  const uint64_t size = std::filesystem::file_size(file);
  const int64_t flips = Scaled(25, 1000);
  int64_t named = 0;
  for (int64_t flip = 0; flip < flips && !HasFailure(); ++flip) {
    // The flip spares the end of the file, which holds its index.
    const auto offset = static_cast<int64_t>(random() % (size - 8 * kKiB));
    FlipByte(file, offset);
    Restart();
    const auto reader = Must(Open({.batch_size = 1000}));
    KeyList keys;
    absl::StatusOr<std::optional<Batch>> batch;
    while ((batch = reader->Next()).ok() && batch->has_value()) {
      ExpectMatchesKeys(**batch);
      keys.insert(keys.end(), (*batch)->keys().begin(), (*batch)->keys().end());
    }
    EXPECT_TRUE(std::equal(keys.begin(), keys.end(), expected.begin()));
    EXPECT_TRUE(Fails(batch, Code::kDataLoss, "dataset \"d\", partition"));
    EXPECT_THAT(Must(client_.Verify("d")).damage(),
                testing::Contains(testing::HasSubstr("dataset \"d\"")));
    named += absl::IsDataLoss(batch.status()) ? 1 : 0;
    FlipByte(file, offset);
  }
  PrintResult(flips, " flipped bytes: ", named,
              " ended a stream with DATA_LOSS");
}

TEST_F(ServiceTest, ADeletionUnderStreamsEndsThemClearly) {
  std::mt19937_64 random = SeededRandom();
  options_.cache_bytes = 8 * kMiB;
  Restart();
  const v1::Schema schema =
      SchemaOf({TensorField("x", v1::DTYPE_UINT8, {2000})});
  const v1::Samples samples = SamplesFor(schema, Keys(0, 6000));
  const int64_t rounds = Scaled(8, 300);
  for (int64_t round = 0; round < rounds && !HasFailure(); ++round) {
    Must(client_.Append({"d", schema}, samples));
    std::array<std::jthread, 4> threads;
    for (std::jthread& thread : threads) {
      thread = std::jthread([reader = Must(Open({.batch_size = 64,
                                                 .seed = random(),
                                                 .window = 3,
                                                 .epochs = 0}))] {
        absl::StatusOr<std::optional<Batch>> batch;
        while ((batch = reader->Next()).ok()) ExpectMatchesKeys(**batch);
        EXPECT_TRUE(Fails(batch, Code::kNotFound, "\"d\""));
      });
    }
    absl::SleepFor(absl::Milliseconds(random() % 100));
    Must(client_.Delete("d"));
  }
  PrintResult(rounds, " deletions, each under 4 streams");
}

}  // namespace
}  // namespace croupier
