// What the stored legs of a run's history mean.

#ifndef CROUPIER_SERVER_RUNS_LEGS_H_
#define CROUPIER_SERVER_RUNS_LEGS_H_

#include "absl/status/statusor.h"
#include "order/deal.h"
#include "proto/croupier.pb.h"
#include "storage/records.pb.h"

namespace croupier {

inline bool IsSkip(const storage::LegRecord& leg) {
  return !leg.skipped_to().empty();
}

// Returns the request that streams rank 0's batches from the leg's start.
v1::StreamRequest RequestOf(const storage::LegRecord& leg);

// Returns rank 0's deal from the leg's start.
absl::StatusOr<Deal> DealOf(const storage::LegRecord& leg);

bool SameTopology(const Seat& one, const Seat& other);

// Returns whether two deals give every rank the same batch in each global step
// that they share.
bool SameBatches(const Deal& one, const Deal& other);

}  // namespace croupier

#endif  // CROUPIER_SERVER_RUNS_LEGS_H_
