#include "server/runs/rank_progress.h"

#include "base/testing.h"

namespace croupier {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

class RankProgressTest : public testing::Test {
 protected:
  static absl::Time At(double seconds) {
    return absl::FromUnixSeconds(100) + absl::Seconds(seconds);
  }

  void Report(double time, int64_t rank, int64_t step, bool closed = false,
              uint64_t reader = 0) {
    v1::Progress progress;
    progress.set_run("job");
    progress.set_source("d");
    progress.set_rank(rank);
    progress.set_world_size(world_size_);
    progress.set_batch_size(10);
    progress.set_reader(reader);
    progress.set_closed(closed);
    if (times_) *progress.mutable_times() = *times_;
    progress.set_cursor(
        Cursor{.length = 1 << 30, .position = 20 * step, .global_step = step}
            .Encode());
    Must(board_.Report(progress, At(time)));
  }

  std::vector<v1::RankInfo> List(double time) {
    std::vector<v1::RankInfo> ranks;
    v1::ListRanksRequest request;
    do {
      v1::ListRanksResponse response;
      Must(board_.List(request, At(time), response));
      ranks.insert(ranks.end(), response.ranks().begin(),
                   response.ranks().end());
      request.set_page_token(response.next_page_token());
    } while (!request.page_token().empty());
    return ranks;
  }

  std::vector<int64_t> Stragglers(double time) {
    std::vector<int64_t> marked;
    for (const v1::RankInfo& rank : List(time)) {
      if (rank.straggler()) marked.push_back(rank.rank());
    }
    return marked;
  }

  // Sets the totals that the following reports carry.
  void SetTimes(double waiting, double transforming, double stepping) {
    times_.emplace().set_waiting(waiting);
    times_->set_transforming(transforming);
    times_->set_stepping(stepping);
  }

  RankProgress board_;
  std::optional<v1::TimeSplit> times_;
  int64_t world_size_ = 2;
};

TEST_F(RankProgressTest, RanksInStepAreLevelWheneverTheyReport) {
  for (int64_t second = 0; second < 30; ++second) {
    const auto time = static_cast<double>(second);
    Report(time, 0, second * 1000);
    Report(time + 0.9, 1, second * 1000 + 900);
    EXPECT_THAT(Stragglers(time + 0.95), IsEmpty());
  }
  EXPECT_NEAR(List(30)[1].samples_per_second(), 10'000, 1);
  EXPECT_EQ(List(30)[1].position(), 29'900 * 20);
}

TEST_F(RankProgressTest, ARankThatHangsOneStepBehindIsMarked) {
  for (const double time : {0, 1}) {
    Report(time, 0, 7);
    Report(time, 1, 8);
  }
  EXPECT_THAT(Stragglers(1), ElementsAre(0));
  EXPECT_EQ(List(1)[0].samples_per_second(), 0);
}

TEST_F(RankProgressTest, RanksThatVanishOrNeverComeAreShown) {
  Report(0, 0, 0);
  EXPECT_EQ(List(0)[1].state(), v1::RankInfo::ABSENT);
  EXPECT_THAT(Stragglers(0), IsEmpty());
  Report(6, 0, 5);
  EXPECT_THAT(Stragglers(6), ElementsAre(1));
  Report(7, 1, 3);
  Report(8, 0, 9, /*closed=*/true);
  EXPECT_EQ(List(20)[0].state(), v1::RankInfo::CLOSED);
  EXPECT_EQ(List(20)[1].state(), v1::RankInfo::SILENT);
  EXPECT_THAT(Stragglers(20), ElementsAre(1));
  EXPECT_THAT(List(4000), IsEmpty());
}

TEST_F(RankProgressTest, ARankIsWhereItsFurthestWorkerIs) {
  Report(0, 0, 5, false, 1);
  Report(0.1, 0, 4, false, 2);
  EXPECT_EQ(List(1)[0].global_step(), 5);
  Report(1, 0, 9, true, 1);
  Report(1.1, 0, 8, true, 2);
  EXPECT_EQ(List(2)[0].global_step(), 9);
  // The job resumes from an earlier checkpoint.
  Report(3, 0, 2, false, 3);
  EXPECT_EQ(List(3)[0].global_step(), 2);
}

TEST_F(RankProgressTest, TheStarvedRankIsSlowestThroughShortEpochs) {
  // Each epoch takes two seconds, and has a reader of its own.
  for (int64_t epoch = 0; epoch < 10; ++epoch) {
    for (const int64_t second : {0, 1, 2}) {
      const auto time = static_cast<double>(2 * epoch + second);
      const auto spent = static_cast<double>(second);
      const int64_t step = 50 * (2 * epoch + second);
      SetTimes(0, 0, spent);
      Report(time, 0, step, second == 2, epoch);
      SetTimes(0.25 * spent, 0.5 * spent, 0.25 * spent);
      Report(time, 1, step, second == 2, epoch);
      const std::vector<v1::RankInfo> ranks = List(time);
      EXPECT_FALSE(ranks[0].slowest() || ranks[1].straggler());
      EXPECT_EQ(ranks[1].slowest(), time >= 3);
    }
  }
  EXPECT_EQ(List(20)[0].time_shares().stepping(), 1);
  EXPECT_EQ(List(20)[1].time_shares().transforming(), 0.5);
  EXPECT_TRUE(board_.ListActive(At(20)).at(1).slowest());
  // A job that has ended keeps its last shares, and holds nobody up.
  EXPECT_EQ(List(30)[1].time_shares().waiting(), 0.25);
  EXPECT_FALSE(List(30)[1].slowest());
  EXPECT_THAT(board_.ListActive(At(30)), IsEmpty());
}

TEST_F(RankProgressTest, AClientWithoutTimesHasNoSharesButCanBeSlowest) {
  for (int64_t second = 0; second <= 5; ++second) {
    Report(static_cast<double>(second), 0, second * 10);
    Report(static_cast<double>(second), 1, second * 100);
  }
  EXPECT_FALSE(List(5)[0].has_time_shares());
  EXPECT_TRUE(List(5)[0].slowest());
  EXPECT_FALSE(List(5)[1].slowest());
}

TEST_F(RankProgressTest, AnotherWorldSizeStartsAfreshAndComesInPages) {
  Report(0, 1, 5);
  world_size_ = 10'000;
  Report(1, 9999, 6);
  const std::vector<v1::RankInfo> ranks = List(1);
  ASSERT_EQ(ranks.size(), 10'000U);
  EXPECT_EQ(ranks[1].state(), v1::RankInfo::ABSENT);
  EXPECT_EQ(ranks[9999].global_step(), 6);
}

}  // namespace
}  // namespace croupier
