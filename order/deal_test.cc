#include "order/deal.h"

#include <numeric>
#include <random>

#include "base/bytes.h"
#include "base/testing.h"

namespace croupier {
namespace {

using ::testing::ElementsAre;

constexpr std::array kTails = {Tail::kPad, Tail::kDrop, Tail::kExact,
                               Tail::kWhole};

Deal Fresh(int64_t length, const Seat& seat) {
  return Must(Deal::Seek({.length = length}, seat));
}

// Returns each step's real positions over all ranks, and checks that the ranks
// agree on the steps and cursors.
std::vector<std::vector<int64_t>> GlobalBatches(const Cursor& start,
                                                Seat seat) {
  const Deal first = Must(Deal::Resume(start, seat));
  std::vector<std::vector<int64_t>> batches(first.steps());
  for (seat.rank = 0; seat.rank < seat.world_size; ++seat.rank) {
    const Deal deal = Must(Deal::Resume(start, seat));
    EXPECT_EQ(deal.steps(), first.steps());
    for (int64_t step = 0; step < deal.steps(); ++step) {
      EXPECT_EQ(deal.After(step + 1), first.After(step + 1));
      const Hand hand = deal.HandAt(step);
      for (int64_t i = 0; i < hand.size - hand.padding; ++i) {
        batches[step].push_back(hand.begin + i);
      }
    }
  }
  for (int64_t step = 0; step < first.steps(); ++step) {
    EXPECT_EQ(first.HandAt(step).global_real_samples,
              std::ssize(batches[step]));
  }
  return batches;
}

// Returns how many of the `left` remaining positions the seat's tail deals, by
// the documented formulas.
int64_t Dealt(int64_t left, const Seat& seat) {
  if (seat.tail == Tail::kDrop) return left - left % seat.world_size;
  if (seat.tail == Tail::kWhole) {
    return left - left % (seat.world_size * seat.batch_size);
  }
  return left;
}

void ExpectCoverage(const Cursor& start, const Seat& seat) {
  int64_t next = start.position;
  for (const auto& batch : GlobalBatches(start, seat)) {
    for (int64_t position : batch) ASSERT_EQ(position, next++);
  }
  EXPECT_EQ(next - start.position, Dealt(start.length - start.position, seat));
}

TEST(Deal, ResumesAtEveryStepWithAnyOtherSeat) {
  std::mt19937_64 random(3);
  auto upto = [&](int64_t n) { return static_cast<int64_t>(1 + random() % n); };
  auto any_seat = [&] {
    return Seat{.batch_size = upto(6),
                .world_size = upto(7),
                .tail = kTails[random() % 4]};
  };
  for (int trial = 0; trial < 400; ++trial) {
    SCOPED_TRACE(trial);
    const Deal deal = Fresh(42 + upto(80), any_seat());
    for (int64_t taken = 0; taken <= deal.steps(); ++taken) {
      const Cursor cursor = deal.After(taken);
      ASSERT_EQ(cursor.global_step, taken);
      ASSERT_EQ(cursor.epoch, taken == deal.steps() ? 1 : 0);
      ExpectCoverage(cursor, any_seat());
    }
  }
}

TEST(Deal, EqualGlobalBatchSizesGiveEqualGlobalBatches) {
  for (int64_t length = 1; length < 80; ++length) {
    const auto expected = GlobalBatches({.length = length}, {.batch_size = 12});
    for (int64_t ranks : {2, 3, 4, 6, 12}) {
      for (Tail tail : {Tail::kPad, Tail::kExact}) {
        EXPECT_EQ(GlobalBatches({.length = length}, {.batch_size = 12 / ranks,
                                                     .world_size = ranks,
                                                     .tail = tail}),
                  expected);
      }
    }
  }
}

// DistributedSampler gives rank r every R-th index of the list padded with its
// own start.
TEST(Deal, BatchSizeOneIsDistributedSampler) {
  for (int64_t length = 1; length < 30; ++length) {
    for (int64_t ranks = 1; ranks < 9; ++ranks) {
      for (int64_t rank = 0; rank < ranks; ++rank) {
        const Deal deal = Fresh(length, {.world_size = ranks, .rank = rank});
        ASSERT_EQ(deal.steps(), CeilDiv(length, ranks));
        for (int64_t step = 0; step < deal.steps(); ++step) {
          const Hand hand = deal.HandAt(step);
          EXPECT_EQ(hand.size, 1);
          EXPECT_EQ(hand.begin, step * ranks + rank);
          EXPECT_EQ(hand.padding, hand.begin >= length ? 1 : 0);
        }
      }
    }
  }
}

TEST(Deal, ExactGivesTheFirstRanksOneMore) {
  std::vector<int64_t> sizes(4);
  for (int64_t rank = 0; rank < 4; ++rank) {
    sizes[rank] = Fresh(6, {4, 4, rank, 1, 0, Tail::kExact}).HandAt(0).size;
  }
  EXPECT_THAT(sizes, ElementsAre(2, 2, 1, 1));
}

TEST(Deal, WorksPast32Bits) {
  constexpr int64_t kLength = (int64_t{1} << 40) + 3;
  for (Tail tail : kTails) {
    ExpectCoverage({.length = kLength, .position = kLength - 100},
                   {.batch_size = 3, .world_size = 7, .tail = tail});
  }
  EXPECT_EQ(Fresh(kLength, {.batch_size = 2}).steps(), kLength / 2 + 1);
}

TEST(Deal, SeekCountsTheStepsBefore) {
  const Cursor start =
      Must(Deal::Seek({.length = 100, .epoch = 2, .position = 25}, {10}))
          .start();
  EXPECT_EQ(start.step, 2);
  EXPECT_EQ(start.global_step, 22);
}

TEST(Deal, NamesWhatIsWrong) {
  const Cursor five = {.length = 5};
  auto fails = [&](const Seat& seat, Code code, const char* text) {
    return Fails(Deal::Seek(five, seat), code, text);
  };
  EXPECT_TRUE(fails({.batch_size = 0}, Code::kInvalidArgument, "batch size 0"));
  EXPECT_TRUE(fails({.rank = 1}, Code::kInvalidArgument, "rank 1"));
  EXPECT_TRUE(fails({.worker = -1}, Code::kInvalidArgument, "worker -1"));
  EXPECT_TRUE(fails({.world_size = 6, .tail = Tail::kDrop},
                    Code::kFailedPrecondition, "no steps"));
  EXPECT_TRUE(fails({.batch_size = 6, .tail = Tail::kWhole},
                    Code::kFailedPrecondition, "no steps"));
  EXPECT_TRUE(Fails(Deal::Seek({}, {}), Code::kFailedPrecondition, "empty"));
  EXPECT_TRUE(Fails(Deal::Seek({.length = 5, .position = 6}, {}),
                    Code::kOutOfRange, "position 6"));
}

TEST(Start, TakesSettingsFromTheCursorAndRefusesOthers) {
  const Cursor cursor = {.length = 9, .shuffle = {7, true, 4}, .epoch = 2};
  EXPECT_EQ(Must(Start{.cursor = cursor}.Resolve()), cursor);
  EXPECT_EQ(Must(Start{.seed = 7, .cursor = cursor}.Resolve()), cursor);
  auto refused = [&](Start start, const char* asked, const char* saved) {
    start.cursor = cursor;
    return Fails(start.Resolve(), Code::kFailedPrecondition, asked, saved);
  };
  EXPECT_TRUE(refused({.seed = 0}, "seed 0", "seed 7"));
  EXPECT_TRUE(refused({.shuffle = false}, "shuffle off", "shuffle on"));
  EXPECT_TRUE(refused({.window = 256}, "window 256", "window 4"));
  EXPECT_TRUE(refused({.epoch = 0}, "epoch 0", "epoch 2"));
}

TEST(DealTest, SpotsAndSkipsAreTheInverseAndTheSumOfSteps) {
  std::mt19937 random(5);
  auto upto = [&](int64_t most) {
    return 1 + static_cast<int64_t>(random() % most);
  };
  for (int round = 0; round < 2000; ++round) {
    Seat seat = {.batch_size = upto(4),
                 .world_size = upto(6),
                 .tail = static_cast<Tail>(upto(4) - 1)};
    Cursor start = {.length = upto(40)};
    start.position = upto(start.length + 1) - 1;
    const absl::StatusOr<Deal> deal = Deal::Seek(start, seat);
    if (!deal.ok()) continue;
    int64_t dealt = 0;
    for (; seat.rank < seat.world_size; ++seat.rank) {
      for (int64_t step = 0; step < deal->steps(); ++step) {
        const Hand hand = Must(Deal::Seek(start, seat)).HandAt(step);
        for (int64_t i = 0; i < hand.size; ++i, ++dealt) {
          const Spot spot = deal->SpotOf(hand.begin + i).value_or(Spot{-1});
          ASSERT_EQ(std::tie(spot.step, spot.rank, spot.index),
                    std::tie(step, seat.rank, i));
        }
      }
    }
    ASSERT_EQ(deal->end(), start.position + dealt);
    ASSERT_FALSE(deal->SpotOf(deal->end()) || deal->SpotOf(start.position - 1));

    Cursor cursor = deal->steps() > 0 ? deal->start() : deal->After(0);
    for (int64_t steps = 1; steps < 30; ++steps) {
      cursor = Must(Deal::Resume(cursor, deal->seat())).After(1);
      ASSERT_EQ(Must(deal->Skip(steps)), cursor);
      ASSERT_EQ(deal->StepsTo(cursor).has_value(), steps <= deal->steps());
    }
  }
}

}  // namespace
}  // namespace croupier
