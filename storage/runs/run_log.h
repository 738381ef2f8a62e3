#ifndef CROUPIER_STORAGE_RUNS_RUN_LOG_H_
#define CROUPIER_STORAGE_RUNS_RUN_LOG_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "rocksdb/write_batch.h"
#include "storage/records.pb.h"

namespace croupier {

class Database;

// Stores a record for each epoch that each run has reached, and for each of its
// legs. Thread-safe, though a caller that reads and then writes needs a lock of
// its own. Names must pass CheckName.
class RunLog {
 public:
  explicit RunLog(Database& database) : database_(database) {}

  // Returns the run's record of `epoch`, or else of the latest epoch before it,
  // or else the run's first record.
  absl::StatusOr<std::optional<storage::RunRecord>> Nearest(
      std::string_view run, int64_t epoch) const;

  // Stores records and legs of one run, all or none.
  absl::Status Put(std::string_view run,
                   std::span<const storage::RunRecord> records,
                   std::span<const storage::LegRecord> legs);

  // Returns the latest record of each of up to `limit` runs whose names sort
  // after `after`.
  absl::StatusOr<std::vector<storage::RunRecord>> List(std::string_view after,
                                                       size_t limit) const;

  // These two visit a run's legs while `visit` returns true. LegsFrom goes
  // forward from the leg `number`, and LegsBack goes back from the latest whose
  // number is below `end`.
  using LegVisitor =
      absl::FunctionRef<absl::StatusOr<bool>(storage::LegRecord&)>;
  absl::Status LegsFrom(std::string_view run, int64_t number,
                        LegVisitor visit) const;
  absl::Status LegsBack(std::string_view run, LegVisitor visit,
                        int64_t end = INT64_MAX) const;

  // Fails with NOT_FOUND if there is no such run.
  absl::Status CheckExists(std::string_view run) const;
  // `batch` is stored with the deletion.
  absl::Status Delete(std::string_view run,
                      rocksdb::WriteBatch batch = rocksdb::WriteBatch());

 private:
  Database& database_;
};

}  // namespace croupier

#endif  // CROUPIER_STORAGE_RUNS_RUN_LOG_H_
