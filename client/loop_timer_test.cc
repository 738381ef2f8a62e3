#include "client/loop_timer.h"

#include "base/testing.h"

namespace croupier {
namespace {

using ::testing::ElementsAre;
using enum LoopTimer::Activity;

LoopTimer::Clock::time_point At(int seconds) {
  return LoopTimer::Clock::time_point(std::chrono::seconds(100 + seconds));
}

std::vector<double> Parts(const v1::TimeSplit& seconds) {
  return {seconds.waiting(), seconds.transforming(), seconds.stepping()};
}

TEST(LoopTimerTest, CountsTheCurrentActivityAndNoIdleTime) {
  LoopTimer timer;
  EXPECT_THAT(Parts(timer.Read(At(1))), ElementsAre(0, 0, 0));
  timer.Switch(kWaiting, At(1));
  EXPECT_THAT(Parts(timer.Read(At(2))), ElementsAre(1, 0, 0));
  timer.Switch(kTransforming, At(3));
  timer.Switch(kStepping, At(6));
  timer.Switch(kWaiting, At(10));
  timer.Switch(kIdle, At(15));
  EXPECT_THAT(Parts(timer.Read(At(99))), ElementsAre(7, 3, 4));
}

TEST(LoopTimerTest, AnEarlierReadingOfTheClockTakesNothingBack) {
  LoopTimer timer;
  timer.Switch(kWaiting, At(5));
  EXPECT_THAT(Parts(timer.Read(At(4))), ElementsAre(0, 0, 0));
  timer.Switch(kStepping, At(4));
  EXPECT_THAT(Parts(timer.Read(At(6))), ElementsAre(0, 0, 1));
}

TEST(LoopTimerTest, AReplacementEndsTheMeasuring) {
  LoopTimer timer;
  timer.Switch(kWaiting, At(0));
  v1::TimeSplit given;
  given.set_transforming(2);
  timer.Replace(given);
  timer.Switch(kStepping, At(5));
  EXPECT_THAT(Parts(timer.Read(At(9))), ElementsAre(0, 2, 0));
}

}  // namespace
}  // namespace croupier
