#include "order/missed_source.h"

#include <gtest/gtest.h>

#include <numeric>
#include <random>
#include <vector>

#include "base/testing.h"

namespace croupier {
namespace {

Interleave Plain(std::vector<uint64_t> shares, int64_t samples) {
  return {{{{0, std::move(shares)}}}, samples};
}

std::optional<int> Missed(const Interleave& interleave, int sources,
                          int64_t samples, const Seat& seat) {
  return FindMissedSource(interleave, sources,
                          Must(Deal::Resume({.length = samples}, seat)));
}

TEST(MissedSourceTest, FindsThePatternAtAnyEpochLength) {
  for (const auto& [sources, batch_size, ranks] : {std::tuple(2, 1, 2),
                                                   {256, 32, 8},
                                                   {256, 32, 1024},
                                                   {4096, 1024, 2},
                                                   {4096, 1, 4096}}) {
    for (const int64_t samples :
         {int64_t{100} * sources * ranks + 1, int64_t{1} << 48}) {
      const Interleave plain =
          Plain(std::vector<uint64_t>(sources, 1), samples);
      for (const int rank : {0, ranks - 1}) {
        const Seat seat = {batch_size, ranks, rank};
        EXPECT_TRUE(Missed(plain, sources, samples, seat)) << sources;
        EXPECT_FALSE(Missed(plain.Shuffled({}, 0), sources, samples, seat));
      }
    }
  }
}

TEST(MissedSourceTest, FindsARareSourceThatOneRankHasAlone) {
  const Interleave plain = Plain({1023, 1}, 1 << 30);
  int missing = 0;
  for (int rank = 0; rank < 8; ++rank)
    missing += Missed(plain, 2, 1 << 30, {128, 8, rank}) == 1 ? 1 : 0;
  EXPECT_EQ(missing, 7);
}

TEST(MissedSourceTest, ATinyEpochASlowDriftAndAShortPhaseAreNoPattern) {
  EXPECT_FALSE(Missed(Plain({1, 1}, 6), 2, 6, {1, 2}));
  EXPECT_FALSE(
      Missed(Plain(std::vector<uint64_t>(256, 1), 2048), 256, 2048, {32, 8}));
  EXPECT_FALSE(
      Missed(Plain({1'000'001, 1'000'000}, 1 << 30), 2, 1 << 30, {1, 2}));
  const Interleave brief({{{0, {1, 0}}, {640, {0, 1}}, {700, {1, 0}}}}, 9000);
  EXPECT_FALSE(Missed(brief, 2, 9000, {64, 2, 1}));
}

TEST(MissedSourceTest, AgreesWithWhatTheRankGets) {
  std::mt19937_64 random(1);
  auto upto = [&](int most) { return 1 + static_cast<int>(random() % most); };
  int alarms = 0;
  for (int round = 0; round < 2000; ++round) {
    const int sources = 1 + upto(8);
    std::vector<uint64_t> shares(sources);
    for (uint64_t& share : shares) share = upto(1 + round % 4);
    const int64_t samples = 32 + upto(2000);
    const Interleave plain = Plain(shares, samples);
    const int ranks = 1 + upto(7);
    const Seat seat = {.batch_size = upto(4),
                       .world_size = ranks,
                       .rank = upto(ranks) - 1,
                       .tail = static_cast<Tail>(upto(4) - 1)};
    const Deal deal = Must(Deal::Resume({.length = samples}, seat));
    std::vector<int64_t> positions;
    for (int64_t step = 0; step < deal.steps(); ++step) {
      const Hand hand = deal.HandAt(step);
      for (int64_t i = 0; i < hand.size; ++i)
        positions.push_back(deal.start().Wrap(hand.begin + i));
    }
    std::vector<Draws> got(sources);
    plain.Sort(positions, got);

    if (const auto missed = FindMissedSource(plain, sources, deal)) {
      ++alarms;
      ASSERT_LE(16 * std::ssize(got[*missed].numbers),
                plain.Count(*missed) / ranks)
          << round;
      continue;
    }
    for (int source = 0; source < sources && deal.full_steps() > 5; ++source) {
      ASSERT_TRUE(!got[source].numbers.empty() ||
                  plain.Count(source) / ranks < 4)
          << round;
    }
  }
  EXPECT_GT(alarms, 100);
}

}  // namespace
}  // namespace croupier
