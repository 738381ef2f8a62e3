#include "order/deal.h"

#include <algorithm>
#include <ranges>
#include <string>

#include "base/bytes.h"
#include "base/limits.h"
#include "base/status.h"

namespace croupier {
namespace {

bool HasLastStep(int64_t rest, const Seat& seat) {
  if (seat.tail == Tail::kWhole) return false;
  return rest >= (seat.tail == Tail::kDrop ? seat.world_size : 1);
}

// Returns the number of steps in a whole epoch. Fails if there are none.
absl::StatusOr<int64_t> EpochSteps(int64_t length, const Seat& seat) {
  CROUPIER_RETURN_IF_ERROR(seat.Check());
  const int64_t global_batch = seat.world_size * seat.batch_size;
  const int64_t steps = length / global_batch +
                        (HasLastStep(length % global_batch, seat) ? 1 : 0);
  if (steps > 0) return steps;
  if (length == 0) {
    return Conflict("the epoch has no steps: the source is empty");
  }
  const bool drop = seat.tail == Tail::kDrop;
  return Conflict(
      "the epoch has no steps: the source has ", length,
      " samples, and a step with the tail ", drop ? "drop" : "whole", " needs ",
      drop ? seat.world_size : global_batch, "; use the tail pad or exact");
}

}  // namespace

absl::Status Seat::Check() const {
  CROUPIER_RETURN_IF_ERROR(
      CheckRange("batch size", batch_size, 1, kMaxBatchSize));
  CROUPIER_RETURN_IF_ERROR(
      CheckRange("world size", world_size, 1, kMaxWorldSize));
  CROUPIER_RETURN_IF_ERROR(
      Annotate(CheckRange("rank", rank, 0, world_size - 1),
               absl::StrCat("the world size is ", world_size)));
  CROUPIER_RETURN_IF_ERROR(CheckRange("workers", workers, 1, kMaxWorkers));
  return Annotate(CheckRange("worker", worker, 0, workers - 1),
                  absl::StrCat("the number of workers is ", workers));
}

absl::StatusOr<Cursor> Start::Resolve() const {
  if (cursor && position) {
    return Invalid("give a position or a cursor, not both");
  }
  const Cursor base = cursor.value_or(Cursor());
  Cursor start = base;
  start.shuffle = {seed.value_or(base.shuffle.seed),
                   shuffle.value_or(base.shuffle.enabled),
                   window.value_or(base.shuffle.window)};
  start.epoch = epoch.value_or(base.epoch);
  start.position = position.value_or(base.position);
  if (cursor && start.shuffle != base.shuffle) {
    return Conflict("the request has ",
                    start.shuffle.Contradiction(base.shuffle, "the cursor"));
  }
  if (cursor && start.epoch != base.epoch) {
    return Conflict("the request has epoch ", start.epoch,
                    ", but the cursor has epoch ", base.epoch);
  }
  CROUPIER_RETURN_IF_ERROR(CheckRange("epoch", start.epoch, 0, kMaxEpoch));
  if (start.position < 0) {
    return Invalid("position ", start.position, " is negative");
  }
  return start;
}

absl::StatusOr<Deal> Deal::Resume(const Cursor& start, const Seat& seat) {
  CROUPIER_RETURN_IF_ERROR(EpochSteps(start.length, seat).status());
  if (start.position > start.length) {
    return Error(absl::StatusCode::kOutOfRange, "position ", start.position,
                 " is past the end of the epoch, which has ", start.length,
                 " samples");
  }
  return Deal(start, seat);
}

absl::StatusOr<Deal> Deal::Seek(Cursor start, const Seat& seat) {
  CROUPIER_ASSIGN_OR_RETURN(int64_t steps, EpochSteps(start.length, seat));
  CROUPIER_RETURN_IF_ERROR(
      CheckRange("epoch", start.epoch, 0, kMaxGlobalStep / steps - 1));
  start.step = std::min(start.position, start.length) /
               (seat.world_size * seat.batch_size);
  start.global_step = start.epoch * steps + start.step;
  return Resume(start, seat);
}

Deal::Deal(const Cursor& start, const Seat& seat)
    : start_(start),
      seat_(seat),
      global_batch_(seat.world_size * seat.batch_size),
      full_steps_((start.length - start.position) / global_batch_),
      rest_((start.length - start.position) % global_batch_),
      steps_(full_steps_ + (HasLastStep(rest_, seat) ? 1 : 0)) {}

int64_t Deal::Batches(int64_t limit) const {
  const int64_t batches =
      CeilDiv(std::max<int64_t>(steps_ - seat_.worker, 0), seat_.workers);
  return limit == 0 ? batches : std::min(batches, limit);
}

Hand Deal::HandAt(int64_t step) const {
  const int64_t first = start_.position + step * global_batch_;
  const int64_t rank = seat_.rank;
  if (step < full_steps_) {
    return {first + rank * seat_.batch_size, seat_.batch_size, 0,
            global_batch_};
  }
  if (seat_.tail == Tail::kPad) {
    const int64_t size = CeilDiv(rest_, seat_.world_size);
    return {first + rank * size, size,
            std::clamp<int64_t>((rank + 1) * size - rest_, 0, size), rest_};
  }
  const int64_t share = rest_ / seat_.world_size;
  const int64_t extra =
      seat_.tail == Tail::kExact ? rest_ % seat_.world_size : 0;
  return {first + rank * share + std::min(rank, extra),
          share + (rank < extra ? 1 : 0), 0, share * seat_.world_size + extra};
}

Cursor Deal::After(int64_t taken) const {
  Cursor cursor = start_;
  cursor.global_step += taken;
  if (taken < steps_) {
    cursor.position += taken * global_batch_;
    cursor.step += taken;
  } else {
    ++cursor.epoch;
    cursor.position = 0;
    cursor.step = 0;
  }
  return cursor;
}

absl::StatusOr<Cursor> Deal::Skip(int64_t steps) const {
  CROUPIER_RETURN_IF_ERROR(CheckRange("number of steps to skip", steps, 1,
                                      kMaxGlobalStep - start_.global_step));
  Cursor cursor = After(std::min(steps, steps_));
  if (steps > steps_) {
    const int64_t each = Deal(cursor, seat_).steps_;
    const int64_t epochs = (steps - steps_) / each;
    cursor.epoch += epochs;
    cursor.global_step += epochs * each;
    cursor = Deal(cursor, seat_).After((steps - steps_) % each);
  }
  CROUPIER_RETURN_IF_ERROR(CheckRange("epoch", cursor.epoch, 0, kMaxEpoch));
  return cursor;
}

std::optional<int64_t> Deal::StepsTo(const Cursor& cursor) const {
  const int64_t taken = cursor.global_step - start_.global_step;
  if (taken < 0 || taken > steps_) return std::nullopt;
  // The order may differ after the last step, since the next epoch may have
  // taken in new samples or new weights.
  const Cursor after = After(taken);
  const bool same =
      after.epoch == cursor.epoch && after.position == cursor.position &&
      (taken == steps_ ||
       (after.identity == cursor.identity && after.change == cursor.change));
  return same ? std::optional(taken) : std::nullopt;
}

int64_t Deal::end() const {
  if (steps_ == 0) return start_.position;
  Deal last = *this;
  last.seat_.rank = seat_.world_size - 1;
  const Hand hand = last.HandAt(steps_ - 1);
  return hand.begin + hand.size;
}

std::optional<Spot> Deal::SpotOf(int64_t position) const {
  if (position < start_.position || position >= end()) return std::nullopt;
  const int64_t step = (position - start_.position) / global_batch_;
  Deal other = *this;
  auto hand_of = [&](int64_t rank) {
    other.seat_.rank = rank;
    return other.HandAt(step);
  };
  const auto later = std::views::iota(int64_t{1}, seat_.world_size);
  const int64_t rank = std::ranges::upper_bound(
                           later, position, {},
                           [&](int64_t one) { return hand_of(one).begin; }) -
                       later.begin();
  return Spot{step, rank, position - hand_of(rank).begin};
}

}  // namespace croupier
