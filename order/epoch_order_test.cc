#include "order/epoch_order.h"

#include <algorithm>
#include <numeric>
#include <random>
#include <set>

#include "base/fingerprint.h"
#include "base/testing.h"
#include "order/walker.h"

namespace croupier {
namespace {

using ::testing::ElementsAre;

std::vector<int64_t> Iota(int64_t begin, int64_t count) {
  std::vector<int64_t> values(count);
  std::iota(values.begin(), values.end(), begin);
  return values;
}

std::vector<int64_t> Slice(const EpochOrder& order, int64_t begin,
                           int64_t count) {
  std::vector<int64_t> samples = Iota(begin, count);
  Walker(std::shared_ptr<const EpochOrder>(&order, [](auto) {
  })).ToSamples(samples);
  return samples;
}

std::vector<int64_t> Whole(const EpochOrder& order) {
  return Slice(order, 0, order.layout().samples());
}

Layout OfSizes(std::vector<int64_t> sizes) {
  const int64_t samples = std::reduce(sizes.begin(), sizes.end());
  std::exclusive_scan(sizes.begin(), sizes.end(), sizes.begin(), int64_t{0});
  return Layout::Varied(samples, std::ssize(sizes),
                        [sizes](int64_t i) { return sizes[i]; });
}

TEST(EpochOrder, CoversEachSampleOnceAndInverts) {
  std::mt19937_64 random(2);
  auto upto = [&](int64_t n) { return static_cast<int64_t>(1 + random() % n); };
  for (int trial = 0; trial < 300; ++trial) {
    SCOPED_TRACE(trial);
    std::vector<int64_t> sizes(upto(40));
    for (int64_t& size : sizes) size = upto(upto(400));
    const Layout layout = trial % 2 == 0
                              ? OfSizes(sizes)
                              : Layout::Uniform(upto(5000), upto(upto(700)));
    const EpochOrder order(layout, {random(), trial % 7 != 0, upto(30)}, trial);
    std::vector<int64_t> samples = Whole(order);
    for (int64_t at = 0; at < layout.samples(); at += upto(100)) {
      ASSERT_EQ(order.PositionOf(samples[at]), at);
      ASSERT_THAT(Slice(order, at, 1), ElementsAre(samples[at]));
    }
    std::ranges::sort(samples);
    ASSERT_EQ(samples, Iota(0, layout.samples()));
  }
}

TEST(EpochOrder, AUniformLayoutIsOnlyAShortcut) {
  for (int64_t size : {100, 128}) {
    std::vector<int64_t> sizes(50, size);
    sizes.push_back(37);
    for (int64_t epoch = 0; epoch < 20; ++epoch) {
      EXPECT_EQ(
          Whole({Layout::Uniform(50 * size + 37, size), {3, true, 8}, epoch}),
          Whole({OfSizes(sizes), {3, true, 8}, epoch}));
    }
  }
}

TEST(EpochOrder, TheLastWindowIsFollowedByTheNextEpochsFirst) {
  for (bool shuffle : {true, false}) {
    const EpochOrder order(Layout::Uniform(1000, 10), {3, shuffle, 8}, 4);
    const EpochOrder next(order.layout(), {3, shuffle, 8}, 5);
    EXPECT_EQ(order.PartitionsAfter(0), order.PartitionsOf(1));
    EXPECT_EQ(order.PartitionsAfter(order.windows() - 1), next.PartitionsOf(0));
  }
}

TEST(EpochOrder, ShuffleOffIsTheOrderOfIngest) {
  EXPECT_EQ(Whole({OfSizes({5, 1, 9}), {9, false}, 4}), Iota(0, 15));
}

TEST(EpochOrder, WindowsAreNearlyEqualAndHoldWholePartitions) {
  const EpochOrder order(Layout::Uniform(2570, 10), {}, 0);
  ASSERT_EQ(order.windows(), 2);
  EXPECT_EQ(order.PartitionsOf(0).size(), 129U);
  EXPECT_EQ(order.PartitionsOf(1).size(), 128U);
  std::set<int64_t> partitions;
  for (int64_t sample : Slice(order, 0, 1290)) partitions.insert(sample / 10);
  EXPECT_EQ(partitions.size(), 129U);
}

TEST(EpochOrder, SeedAndEpochAreNotAdded) {
  const Layout layout = Layout::Uniform(1000, 10);
  EXPECT_NE(Whole({layout, {.seed = 1}, 0}), Whole({layout, {.seed = 0}, 1}));
  EXPECT_NE(Whole({layout, {}, 0}), Whole({layout, {}, 1}));
}

TEST(EpochOrder, EachSampleIsEquallyLikelyAtEachPositionOfAFullShuffle) {
  constexpr int kEpochs = 17'000;
  std::array<std::array<int, 17>, 17> counts = {};
  for (int64_t epoch = 0; epoch < kEpochs; ++epoch) {
    int at = 0;
    for (int64_t sample : Whole({Layout::Uniform(17, 5), {}, epoch})) {
      ++counts[at++][sample];
    }
  }
  // The standard deviation of each count is 31.
  for (const auto& row : counts) {
    for (int count : row) EXPECT_NEAR(count, kEpochs / 17.0, 140);
  }
}

TEST(EpochOrder, WorksPast32Bits) {
  for (auto [samples, window] : {std::pair{(int64_t{1} << 33) + 5, 1 << 18},
                                 {(int64_t{1} << 60) - 1, 256}}) {
    const EpochOrder order(Layout::Uniform(samples, 65536), {1, true, window},
                           2);
    for (int64_t begin : {int64_t{0}, (int64_t{1} << 32) - 5, samples - 10}) {
      int64_t at = begin;
      for (int64_t sample : Slice(order, begin, 10)) {
        ASSERT_LT(sample, samples);
        ASSERT_EQ(order.PositionOf(sample), at++);
      }
    }
  }
}

TEST(EpochOrder, RefusesAWindowOutOfRange) {
  const Layout layout = Layout::Uniform(int64_t{1} << 30, 1);
  EXPECT_TRUE(Fails(EpochOrder::Check(layout, {.window = 0}),
                    Code::kInvalidArgument, "window 0"));
  EXPECT_TRUE(Fails(EpochOrder::Check(layout, {.window = 1 << 21}),
                    Code::kResourceExhausted, "--window"));
  EXPECT_TRUE(
      EpochOrder::Check(Layout::Uniform(9, 1), {.window = INT64_MAX}).ok());
}

// Order version 1. Saved cursors rely on these values: never change them.
TEST(EpochOrder, Golden) {
  EXPECT_THAT(Whole({Layout::Uniform(12, 65536), {}, 0}),
              ElementsAre(4, 11, 8, 10, 9, 6, 2, 3, 1, 0, 7, 5));
  EXPECT_THAT(Whole({OfSizes({3, 1, 4, 2, 2}), {7, true, 2}, 3}),
              ElementsAre(10, 5, 6, 7, 11, 4, 1, 8, 2, 9, 0, 3));
  EXPECT_THAT(Slice({Layout::Uniform(10'000'000'000, 65536), {42}, 1},
                    9'000'000'000, 3),
              ElementsAre(3266776244, 1150648556, 4783749285));
  EXPECT_EQ(
      Fingerprint::Of(AsBytes(Whole({Layout::Uniform(300'007, 101), {5}, 9})))
          .Hex(),
      "de184be04d54046f5d2a3afef512901d");
}

TEST(EpochOrder, CoversEachSampleOnceThroughAnyChangesOfWindow) {
  std::mt19937_64 random(19);
  auto upto = [&](int64_t n) { return static_cast<int64_t>(1 + random() % n); };
  for (int trial = 0; trial < 200; ++trial) {
    std::vector<int64_t> sizes(upto(40));
    for (int64_t& size : sizes) size = upto(9);
    const Layout layout =
        trial % 2 == 0 ? OfSizes(sizes) : Layout::Uniform(upto(300), upto(8));
    std::vector<int64_t> dealt;
    for (Recut cut; std::ssize(dealt) < layout.samples();) {
      const Shuffle shuffle = {7, trial % 10 != 0, upto(12)};
      Must(EpochOrder::Check(layout, shuffle, cut));
      const EpochOrder order(layout, shuffle, trial, cut);
      const int64_t from = std::ssize(dealt);
      for (const int64_t sample :
           Slice(order, from, std::min(upto(30), layout.samples() - from))) {
        ASSERT_EQ(order.PositionOf(sample), std::ssize(dealt));
        dealt.push_back(sample);
      }
      if (std::ssize(dealt) < layout.samples())
        cut = order.CutAt(std::ssize(dealt));
    }
    std::ranges::sort(dealt);
    ASSERT_EQ(dealt, Iota(0, layout.samples()));
  }
}

TEST(EpochOrder, TheNewWindowHoldsOnceTheBegunOneEnds) {
  const Layout layout = Layout::Uniform(1000, 10);
  const EpochOrder before(layout, {.window = 2}, 0);
  const EpochOrder after(layout, {.window = 48}, 0, before.CutAt(25));
  EXPECT_EQ(Slice(after, 25, 15), Slice(before, 25, 15));
  EXPECT_EQ(after.windows(), 3);
  EXPECT_EQ(after.PartitionsOf(1).size(), 48);
}

}  // namespace
}  // namespace croupier
