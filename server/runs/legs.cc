#include "server/runs/legs.h"

#include "base/status.h"
#include "order/request.h"

namespace croupier {

v1::StreamRequest RequestOf(const storage::LegRecord& leg) {
  v1::StreamRequest request;
  request.set_source(leg.source());
  request.set_cursor(leg.cursor());
  request.set_batch_size(leg.batch_size());
  request.set_world_size(leg.world_size());
  request.set_tail(static_cast<v1::Tail>(leg.tail()));
  return request;
}

absl::StatusOr<Deal> DealOf(const storage::LegRecord& leg) {
  CROUPIER_ASSIGN_OR_RETURN(const Seat seat, SeatOf(RequestOf(leg)));
  CROUPIER_ASSIGN_OR_RETURN(const Cursor start, Cursor::Decode(leg.cursor()));
  return Deal::Resume(start, seat);
}

bool SameTopology(const Seat& one, const Seat& other) {
  return one.batch_size == other.batch_size &&
         one.world_size == other.world_size && one.tail == other.tail;
}

bool SameBatches(const Deal& one, const Deal& other) {
  return SameTopology(one.seat(), other.seat()) &&
         one.start().epoch == other.start().epoch &&
         (one.StepsTo(other.start()) || other.StepsTo(one.start()));
}

}  // namespace croupier
