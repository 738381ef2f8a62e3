#include "server/runs/slowest.h"

#include <vector>

#include "base/testing.h"

namespace croupier {
namespace {

// Returns the slowest of some ranks, which are numbered in order. Unless a rank
// says otherwise, it has reported for ten seconds.
std::optional<int64_t> Slowest(std::vector<Pace> ranks) {
  for (int64_t i = 0; i < std::ssize(ranks); ++i) {
    ranks[i].rank = i;
    if (ranks[i].seconds == 0) ranks[i].seconds = 10;
  }
  return FindSlowest(ranks);
}

std::optional<int64_t> InLockstep(const std::vector<double>& data_shares) {
  std::vector<Pace> ranks;
  ranks.reserve(data_shares.size());
  for (const double share : data_shares)
    ranks.push_back({.steps = 100, .data_share = share});
  return Slowest(ranks);
}

TEST(SlowestTest, InLockstepItIsTheRankThatWaitsLongestForData) {
  EXPECT_EQ(InLockstep({0.02, 0.4}), 1);
  EXPECT_EQ(InLockstep({0.5, 0.01, 0.6, 0.02}), 2);
}

TEST(SlowestTest, RanksThatWaitAlikeHaveNoSlowest) {
  EXPECT_EQ(InLockstep({}), std::nullopt);
  EXPECT_EQ(InLockstep({0.9}), std::nullopt);
  EXPECT_EQ(InLockstep({0.001, 0.05}), std::nullopt);
  EXPECT_EQ(InLockstep({0.7, 0.75, 0.72, 0.1}), std::nullopt);
}

TEST(SlowestTest, AmongFreeRanksItIsTheOneWithTheLowRate) {
  const Pace fast = {.steps = 1000, .data_share = 0.9};
  EXPECT_EQ(Slowest({fast, {.steps = 100, .behind = true, .data_share = 0}}),
            1);
  EXPECT_EQ(Slowest({{.steps = 100, .behind = true}, {.steps = 1000}}), 0);
  // The fast rank is not blamed for its waits while the other is still ahead.
  EXPECT_EQ(Slowest({fast, {.steps = 100, .data_share = 0}}), std::nullopt);
}

TEST(SlowestTest, AFewStepsOrSecondsDecideNothing) {
  EXPECT_EQ(Slowest({{.steps = 1, .behind = true}, {.steps = 3}}),
            std::nullopt);
  EXPECT_EQ(Slowest({{.steps = 900, .behind = true}, {.steps = 1000}}),
            std::nullopt);
  EXPECT_EQ(Slowest({{.steps = 10, .seconds = 1, .data_share = 1},
                     {.steps = 100, .data_share = 0}}),
            std::nullopt);
}

}  // namespace
}  // namespace croupier
