#include "engine/partition_cache.h"

#include <atomic>
#include <random>
#include <thread>

#include "absl/time/clock.h"
#include "base/testing.h"
#include "samples/testing.h"
#include "sources/memory_source.h"

namespace croupier {
namespace {

using List = std::vector<int64_t>;

class PartitionCacheTest : public testing::Test {
 protected:
  PartitionCacheTest() {
    const auto source = MemorySource::Make({}, Keys(0, 40'000), 1000);
    source->before_read = [this] {
      absl::SleepFor(absl::Microseconds(200));
      return failing_ ? absl::DataLossError("bad disk") : absl::OkStatus();
    };
    view_ = {source, std::make_shared<ColumnSet>(source->schema())};
    cost_ = PartitionCache::Cost(view_, 0);
    cache_ = std::make_unique<PartitionCache>(8 * cost_, 2);
  }

  absl::StatusOr<PartitionCache::Pinned> Pin(const List& partitions) {
    std::vector<PartitionCache::Need> needs;
    for (const int64_t partition : partitions)
      needs.push_back(PartitionCache::NeedOf(view_, partition));
    return cache_->Pin(needs);
  }

  void Use(const List& partitions) {
    const auto pinned = Must(Pin(partitions));
    EXPECT_LE(cache_->stats().bytes, cache_->budget());
    for (size_t i = 0; i < partitions.size(); ++i) {
      EXPECT_EQ(pinned.partitions[i]->chunks[0].first_key,
                1000 * partitions[i]);
    }
  }

  int64_t loads() const { return cache_->stats().loads; }

  SourceView view_;
  int64_t cost_;
  std::atomic<bool> failing_ = false;
  std::unique_ptr<PartitionCache> cache_;
};

TEST_F(PartitionCacheTest, ManyCallersLoadAPartitionOnce) {
  {
    std::array<std::jthread, 16> ranks;
    for (auto& rank : ranks) rank = std::jthread([&] { Use({0, 1, 2, 3, 1}); });
  }
  EXPECT_EQ(loads(), 4);
}

TEST_F(PartitionCacheTest, TheLeastRecentlyUsedGoesFirst) {
  Use({0, 1, 2, 3, 4, 5, 6, 7});
  Use({0});
  Use({8});
  Use({0, 2, 8});
  EXPECT_EQ(loads(), 9);
  Use({1});
  EXPECT_EQ(loads(), 10);
}

TEST_F(PartitionCacheTest, CallersThatDoNotFitTogetherTakeTurns) {
  std::array<std::jthread, 6> jobs;
  for (size_t job = 0; job < jobs.size(); ++job) {
    jobs[job] = std::jthread([this, job] {
      std::mt19937 random(job);
      for (int round = 0; round < 40; ++round) {
        const auto first = static_cast<int64_t>(random() % 30);
        cache_->ReadAhead(view_, List{first + 5, first + 6});
        Use({first, first + 1, first + 2, first + 3, first + 4});
      }
    });
  }
}

TEST_F(PartitionCacheTest, ReadsAheadOnce) {
  cache_->ReadAhead(view_, List{4, 5});
  while (loads() < 2) absl::SleepFor(absl::Milliseconds(1));
  cache_->ReadAhead(view_, List{4, 5});
  Use({4, 5});
  EXPECT_EQ(loads(), 2);
}

TEST_F(PartitionCacheTest, FramesCountAgainstTheBudget) {
  Use({0, 1, 2, 3, 4, 5, 6, 7});
  auto hold = cache_->ChargeFrame(2 * cost_);
  EXPECT_EQ(cache_->stats().bytes, cache_->budget());
  hold.reset();
  EXPECT_EQ(cache_->stats().bytes, 6 * cost_);
  cache_->Forget(std::array{view_.source->id()});
  EXPECT_EQ(cache_->stats().bytes, 0);
}

TEST_F(PartitionCacheTest, AFailureIsNotCached) {
  failing_ = true;
  EXPECT_TRUE(Fails(Pin(List{0, 1}), Code::kDataLoss));
  EXPECT_EQ(cache_->stats().bytes, 0);
  failing_ = false;
  Use({0, 1});
}

}  // namespace
}  // namespace croupier
