#include "server/runs/rank_metrics.h"

#include "base/testing.h"

namespace croupier {
namespace {

using ::testing::ElementsAre;
using ::testing::Key;

TEST(RankMetricsTest, TheSeriesAreBoundedAndKeepTheSlowest) {
  std::vector<v1::RankInfo> ranks(kMaxRanksInMetrics + 7);
  for (int64_t i = 0; i < std::ssize(ranks); ++i) {
    ranks[i].set_rank(i);
    ranks[i].mutable_time_shares()->set_stepping(1);
  }
  ranks.back().set_slowest(true);
  const auto readings = RankReadings(ranks, /*with_names=*/false);
  ASSERT_EQ(std::ssize(readings), 1 + 5 * kMaxRanksInMetrics);
  EXPECT_EQ(readings[0].value, 7);
  EXPECT_EQ(readings[1].value, 1);
  EXPECT_EQ(readings[1].labels.at("rank"), std::to_string(ranks.size() - 1));
}

TEST(RankMetricsTest, NamesAndSharesComeOnlyWhereThereAreAnyToShow) {
  const std::vector<v1::RankInfo> ranks(1);
  const auto readings = RankReadings(ranks, /*with_names=*/false);
  ASSERT_EQ(readings.size(), 3U);
  EXPECT_THAT(readings[1].labels, ElementsAre(Key("rank"), Key("run_id")));
  EXPECT_THAT(
      RankReadings(ranks, /*with_names=*/true)[1].labels,
      ElementsAre(Key("rank"), Key("run"), Key("run_id"), Key("source")));
}

}  // namespace
}  // namespace croupier
