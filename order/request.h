// The deal's settings as a StreamRequest carries them.

#ifndef CROUPIER_ORDER_REQUEST_H_
#define CROUPIER_ORDER_REQUEST_H_

#include "absl/status/statusor.h"
#include "order/deal.h"
#include "proto/croupier.pb.h"

namespace croupier {

// Fails as Seat::Check does.
absl::StatusOr<Seat> SeatOf(const v1::StreamRequest& request);
void SetSeat(const Seat& seat, v1::StreamRequest& request);

// Fails as Cursor::Decode does.
absl::StatusOr<Start> StartOf(const v1::StreamRequest& request);

}  // namespace croupier

#endif  // CROUPIER_ORDER_REQUEST_H_
