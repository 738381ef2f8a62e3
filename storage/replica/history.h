// Tells whether one database is an earlier state of another. RocksDB's identity
// survives a restore, and its sequence numbers are then used again. So each
// server's first write also stores a term: a random id, under the sequence
// number at which that server began.

#ifndef CROUPIER_STORAGE_REPLICA_HISTORY_H_
#define CROUPIER_STORAGE_REPLICA_HISTORY_H_

#include <string>

#include "absl/status/statusor.h"
#include "proto/replica.pb.h"
#include "storage/rocks/database.h"

namespace croupier {

// `identity` is that of the database. No write may be under way.
absl::StatusOr<v1::HistoryPosition> PositionOf(const Database& database,
                                               std::string identity);

// Fails with FAILED_PRECONDITION unless `primary` has been at `copy`.
absl::Status CheckHasBeenAt(const Database& primary,
                            const v1::HistoryPosition& copy);

}  // namespace croupier

#endif  // CROUPIER_STORAGE_REPLICA_HISTORY_H_
