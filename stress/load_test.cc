// Many streams and many jobs, against the memory that the server really takes.

#include <sys/resource.h>

#include <thread>

#include "absl/time/clock.h"
#include "demo/server_process.h"
#include "demo/synthetic.h"
#include "stress/scale.h"
#include "tests/support/fixture.h"

namespace croupier {
namespace {

// The memory that a server may take beside its cache.
constexpr int64_t kOverheadBytes = 300'000'000;

class LoadTest : public testing::Test {
 protected:
  // Ingests a dataset and then restarts the server, so that its peak memory
  // leaves out the ingest.
  void Start(int64_t cache_bytes, int64_t samples) {
    cache_bytes_ = cache_bytes;
    samples_ = samples;
    server_ = Must(ServerProcess::Start(
        "server/croupier-server", {absl::StrCat("--cache=", cache_bytes)}));
    Must(IngestSynthetic(Connect(), "d", samples, 1000));
    Must(server_->Restart());
  }

  Client Connect() const { return Client({.server = server_->address()}); }

  std::unique_ptr<Reader> Open(uint64_t seed, int64_t window) const {
    return Must(Connect().Read({.source = "d",
                                .batch_size = 100,
                                .seed = seed,
                                .window = window,
                                .world_size = 1,
                                .prefetch = 0}));
  }

  void ReadWholeEpoch(Reader& reader) const {
    std::vector<bool> seen(samples_);
    while (const std::optional<Batch> batch = Must(reader.Next())) {
      for (int64_t i = 0; i < batch->size(); ++i) {
        const int64_t key = batch->keys()[i];
        ASSERT_TRUE(
            IsSynthetic(key, batch->labels()[i], batch->field(0).bytes(i)));
        ASSERT_FALSE(seen.at(key));
        seen[key] = true;
      }
    }
    EXPECT_EQ(std::ranges::count(seen, true), samples_);
  }

  std::string CheckMemory() const {
    if (std::getenv("CROUPIER_SANITIZED") == nullptr) {
      EXPECT_LT(server_->PeakBytes(), cache_bytes_ + kOverheadBytes);
    }
    return absl::StrCat("peak memory ", server_->PeakBytes() / kMiB,
                        " MiB with a cache of ", cache_bytes_ / kMiB, " MiB");
  }

  int64_t cache_bytes_ = 0;
  int64_t samples_ = 0;
  std::unique_ptr<ServerProcess> server_;
};

TEST_F(LoadTest, StalledAndCancelledStreamsHoldUpNoOthers) {
  rlimit files = {};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  Start(Scaled(32, 256) * kMiB, Scaled(50'000, 400'000));
  const int64_t window = Scaled(8, 32);
  const int64_t streams = Scaled(96, 1024);
  // Each reader has a connection of its own. Half stall, a quarter are
  // cancelled as they read, and a quarter keep reading.
  std::vector<std::unique_ptr<Reader>> readers(streams);
  for (int64_t i = 0; i < streams; ++i) readers[i] = Open(i % 4, window);
  EXPECT_EQ(Must(Connect().GetStats()).open_streams(), streams);
  {
    std::array<std::jthread, 4> threads;
    for (int64_t first = 0; first < 4; ++first) {
      threads[first] = std::jthread([&, first] {
        // 200 steps are more than any buffer holds.
        for (int64_t step = 0; step < 200; ++step) {
          for (int64_t i = streams / 2 + first; i < streams; i += 4) {
            if (i < streams * 3 / 4 && step == i % 150) readers[i].reset();
            if (!readers[i]) continue;
            const Batch batch = *Must(readers[i]->Next());
            ASSERT_EQ(batch.step(), step);
            ASSERT_TRUE(IsSynthetic(batch.keys()[0], batch.labels()[0],
                                    batch.field(0).bytes(0)));
          }
        }
      });
    }
  }
  ReadWholeEpoch(*readers[0]);
  const int64_t counted = Must(Connect().GetStats()).cache_bytes();
  EXPECT_LE(counted, cache_bytes_);
  PrintResult(streams, " streams: ", CheckMemory());
  readers.clear();
  while (Must(Connect().GetStats()).open_streams() > 0)
    absl::SleepFor(absl::Milliseconds(10));
}

TEST_F(LoadTest, MoreJobsThanWindowsReadEachPartitionAFewTimes) {
  // The cache has room for three windows.
  const int64_t window = Scaled(16, 64);
  Start((4 * window + 1) * kMiB, Scaled(12, 16) * window * 1000);
  const int64_t jobs = Scaled(8, 16);
  {
    std::vector<std::jthread> threads(jobs);
    for (int64_t job = 0; job < jobs; ++job) {
      threads[job] =
          std::jthread([&, job] { ReadWholeEpoch(*Open(job, window)); });
    }
  }
  const double reads =
      static_cast<double>(Must(Connect().GetStats()).partition_loads()) /
      static_cast<double>(jobs * Must(Connect().Describe("d")).partitions());
  // Reading a whole window for each frame would give over 30 reads.
  EXPECT_LT(reads, 12);
  PrintResult(jobs, " jobs on a cache for 3: each read each partition ", reads,
              " times; ", CheckMemory());
}

}  // namespace
}  // namespace croupier
