#ifndef CROUPIER_STORAGE_OUTCOMES_H_
#define CROUPIER_STORAGE_OUTCOMES_H_

#include <atomic>
#include <cstdint>
#include <optional>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/time/clock.h"
#include "storage/rocks/database.h"

namespace croupier {

// Remembers, for at least a day, the requests whose change has left no record
// to recognise them by, such as deletions. A retry then gets the first outcome,
// and cannot delete what has taken the name since. Thread-safe.
class Outcomes {
 public:
  explicit Outcomes(Database& database) : database_(database) {}

  // Returns the number that was noted for the request, if it has been done. An
  // empty id is never found. Fails with INVALID_ARGUMENT if the id is no name.
  absl::StatusOr<std::optional<int64_t>> Find(
      std::string_view request_id, absl::Time now = absl::Now()) const;

  // Returns a batch that notes the request as done, unless its id is empty. The
  // caller adds the change itself, so that both are stored or neither.
  rocksdb::WriteBatch Note(std::string_view request_id, int64_t number = 0,
                           absl::Time now = absl::Now());

 private:
  Database& database_;
  // The day on which the outcomes of earlier days were last dropped.
  std::atomic<int64_t> swept_ = 0;
};

}  // namespace croupier

#endif  // CROUPIER_STORAGE_OUTCOMES_H_
