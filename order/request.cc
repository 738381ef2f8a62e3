#include "order/request.h"

#include "base/status.h"

namespace croupier {

static_assert(static_cast<int>(Tail::kPad) == v1::TAIL_PAD &&
              static_cast<int>(Tail::kDrop) == v1::TAIL_DROP &&
              static_cast<int>(Tail::kExact) == v1::TAIL_EXACT &&
              static_cast<int>(Tail::kWhole) == v1::TAIL_WHOLE);

absl::StatusOr<Seat> SeatOf(const v1::StreamRequest& request) {
  if (!v1::Tail_IsValid(request.tail())) {
    return Invalid("the tail ", request.tail(), " is unknown");
  }
  const Seat seat = {
      .batch_size = request.batch_size(),
      .world_size = request.has_world_size() ? request.world_size() : 1,
      .rank = request.rank(),
      .workers = request.has_workers() ? request.workers() : 1,
      .worker = request.worker(),
      .tail = static_cast<Tail>(request.tail()),
  };
  CROUPIER_RETURN_IF_ERROR(seat.Check());
  return seat;
}

void SetSeat(const Seat& seat, v1::StreamRequest& request) {
  request.set_batch_size(seat.batch_size);
  request.set_world_size(seat.world_size);
  request.set_rank(seat.rank);
  request.set_workers(seat.workers);
  request.set_worker(seat.worker);
  request.set_tail(static_cast<v1::Tail>(seat.tail));
}

absl::StatusOr<Start> StartOf(const v1::StreamRequest& request) {
  Start start;
  if (request.has_seed()) start.seed = request.seed();
  if (request.has_shuffle()) start.shuffle = request.shuffle();
  if (request.has_window()) start.window = request.window();
  if (request.has_epoch()) start.epoch = request.epoch();
  if (request.has_position()) start.position = request.position();
  if (request.has_cursor()) {
    CROUPIER_ASSIGN_OR_RETURN(start.cursor, Cursor::Decode(request.cursor()));
  }
  return start;
}

}  // namespace croupier
