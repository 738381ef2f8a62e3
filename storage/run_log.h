#ifndef CROUPIER_STORAGE_RUN_LOG_H_
#define CROUPIER_STORAGE_RUN_LOG_H_

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "storage/records.pb.h"

namespace croupier {

class Database;

// A record for each epoch that each run has reached. Thread-safe, though a
// caller that reads and then writes needs a lock of its own. Names must pass
// CheckName.
class RunLog {
 public:
  explicit RunLog(Database& database) : database_(database) {}

  // The record of `epoch`, or else of the latest before it, or else the first.
  absl::StatusOr<std::optional<storage::RunRecord>> Nearest(
      std::string_view run, int64_t epoch) const;

  absl::Status Put(const storage::RunRecord& record);

  // The latest record of up to `limit` runs whose names sort after `after`.
  absl::StatusOr<std::vector<storage::RunRecord>> List(std::string_view after,
                                                       size_t limit) const;

  // NOT_FOUND if there is no such run.
  absl::Status Delete(std::string_view run);

 private:
  Database& database_;
};

}  // namespace croupier

#endif  // CROUPIER_STORAGE_RUN_LOG_H_
