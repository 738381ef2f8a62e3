#include "server/runs/time_window.h"

#include <cmath>
#include <map>

#include "base/testing.h"

namespace croupier {
namespace {

using ::testing::DoubleEq;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

class TimeWindowTest : public testing::Test {
 protected:
  void Add(double time, const TimeWindow::Seconds& seconds, int reader = 0) {
    v1::TimeSplit totals;
    totals.set_waiting(seconds[0]);
    totals.set_transforming(seconds[1]);
    totals.set_stepping(seconds[2]);
    window_.Add(totals, previous_[reader],
                absl::UnixEpoch() + absl::Seconds(time));
  }

  std::vector<double> Shares() const {
    const std::optional<v1::TimeSplit> shares = window_.Shares();
    if (!shares) return {};
    return {shares->waiting(), shares->transforming(), shares->stepping()};
  }

  TimeWindow window_;
  std::map<int, std::optional<TimeWindow::Seconds>> previous_;
};

TEST_F(TimeWindowTest, ForgetsWhatIsOlderThanTenSeconds) {
  for (int second = 0; second <= 100; ++second)
    Add(second, {1.0 * second, 0, 0});
  EXPECT_THAT(Shares(), ElementsAre(1, 0, 0));
  for (int second = 1; second <= 5; ++second)
    Add(100 + second, {100, 1.0 * second, 0});
  EXPECT_THAT(Shares(), ElementsAre(0.5, 0.5, 0));
  EXPECT_EQ(window_.Total(), 10);
}

TEST_F(TimeWindowTest, AddsUpReadersThatFollowOrOverlapEachOther) {
  Add(1, {1, 0, 0}, 1);
  Add(2, {0, 1, 0}, 2);
  Add(2, {0, 0, 1}, 3);
  Add(3, {0, 0, 2}, 3);
  EXPECT_THAT(Shares(), ElementsAre(0.25, 0.25, 0.5));
}

TEST_F(TimeWindowTest, AnOldReadersFirstReportIsOnlyAStartingPoint) {
  Add(0, {5000, 0, 0});
  EXPECT_THAT(Shares(), IsEmpty());
  Add(1, {5000, 0, 1});
  EXPECT_THAT(Shares(), ElementsAre(0, 0, 1));
}

TEST_F(TimeWindowTest, SharesOutlastALongStepButNotAHang) {
  Add(0, {1, 0, 3});
  Add(40, {1, 0, 3});
  EXPECT_THAT(Shares(), ElementsAre(0.25, 0, 0.75));
  Add(61, {1, 0, 3});
  EXPECT_THAT(Shares(), IsEmpty());
}

TEST_F(TimeWindowTest, NumbersThatMakeNoSenseDoNoHarm) {
  Add(0, {0, 0, 0});
  EXPECT_THAT(Shares(), IsEmpty());
  Add(1, {1, 0, 1});
  for (const double bad : {std::nan(""), HUGE_VAL, -HUGE_VAL, -1.0, 1e308})
    Add(2, {1, bad, 7});
  EXPECT_THAT(Shares(), ElementsAre(0.5, 0, 0.5));
  // Totals that fall take nothing away, and a leap counts as ten seconds.
  Add(3, {0, 0, 0});
  EXPECT_THAT(Shares(), ElementsAre(0.5, 0, 0.5));
  Add(4, {0, 1e8, 0});
  EXPECT_THAT(window_.Total(), DoubleEq(12));
}

}  // namespace
}  // namespace croupier
