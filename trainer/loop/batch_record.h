#ifndef CROUPIER_TRAINER_LOOP_BATCH_RECORD_H_
#define CROUPIER_TRAINER_LOOP_BATCH_RECORD_H_

#include <cstdint>
#include <fstream>
#include <string>

#include "absl/status/statusor.h"
#include "client/batch.h"
#include "client/launcher.h"

namespace croupier {

// A file with a JSON line for each batch that one rank trains on: the batch's
// keys, and a hash of its labels and values. The file is only ever appended to.
class BatchRecord {
 public:
  // Records nothing.
  BatchRecord() = default;

  // {rank} in `path` is replaced by the rank, and is required if the job has
  // several ranks.
  static absl::StatusOr<BatchRecord> Open(std::string_view path,
                                          Topology topology);

  absl::Status Add(const Batch& batch);

 private:
  absl::Status Check() const;

  Topology topology_;
  std::string path_;
  std::ofstream file_;
};

}  // namespace croupier

#endif  // CROUPIER_TRAINER_LOOP_BATCH_RECORD_H_
