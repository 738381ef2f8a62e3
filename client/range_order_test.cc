#include "client/range_order.h"

#include <gmock/gmock.h>

#include <vector>

#include "base/testing.h"

namespace croupier {
namespace {

using testing::ElementsAre;

Cursor StartOfRange(int64_t length, Shuffle shuffle = {}) {
  return {RangeOrder::Identity(length), length, shuffle};
}

std::vector<int64_t> Keys(const Cursor& start, const Seat& seat, int64_t first,
                          int64_t steps) {
  return Must(RangeOrder::Make(Must(Deal::Resume(start, seat))))
      .Keys(first, steps);
}

TEST(RangeOrder, PaddingWrapsRoundAsOftenAsItMust) {
  const Cursor start = StartOfRange(3, {.enabled = false});
  EXPECT_THAT(Keys(start, {.world_size = 2, .rank = 1}, 0, 9),
              ElementsAre(1, 0));
  EXPECT_THAT(Keys(start, {.world_size = 8, .rank = 7}, 0, 9), ElementsAre(1));
}

TEST(RangeOrder, AnyStepIsASeek) {
  Cursor start = StartOfRange(1'000'000'000'000);
  const std::vector<int64_t> late =
      Keys(start, {.batch_size = 4}, 200'000'000'000, 2);
  start.position = 800'000'000'000;
  EXPECT_EQ(late, Keys(start, {.batch_size = 8}, 0, 1));
}

TEST(RangeOrder, RefusesAnotherSourcesCursor) {
  Cursor start = StartOfRange(5);
  start.length = 6;
  EXPECT_TRUE(Fails(RangeOrder::Make(Must(Deal::Resume(start, {}))),
                    Code::kFailedPrecondition, "another source"));
}

}  // namespace
}  // namespace croupier
