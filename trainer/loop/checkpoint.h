#ifndef CROUPIER_TRAINER_LOOP_CHECKPOINT_H_
#define CROUPIER_TRAINER_LOOP_CHECKPOINT_H_

#include <filesystem>
#include <memory>
#include <optional>

#include "absl/status/statusor.h"
#include "base/file_lock.h"
#include "trainer/loop/records.pb.h"

namespace croupier {

// The folder that holds a job's one checkpoint. The folder is locked for as
// long as this object lives.
class CheckpointDir {
 public:
  // Creates the folder if it is missing.
  static absl::StatusOr<std::unique_ptr<CheckpointDir>> Open(
      const std::filesystem::path& folder);
  ~CheckpointDir();

  // Returns nullopt if there is no checkpoint. Fails with DATA_LOSS if it is
  // damaged, and with UNIMPLEMENTED if it needs a later release.
  absl::StatusOr<std::optional<trainer::Checkpoint>> Read() const;

  // Replaces the checkpoint, and returns once the new one is durable. A crash
  // or an error while writing leaves the old checkpoint whole.
  absl::Status Write(const trainer::Checkpoint& checkpoint) const;

 private:
  CheckpointDir(std::filesystem::path file, int folder)
      : file_(std::move(file)), folder_(folder) {}

  const std::filesystem::path file_;
  const int folder_;
  std::unique_ptr<FolderLock> lock_;
};

}  // namespace croupier

#endif  // CROUPIER_TRAINER_LOOP_CHECKPOINT_H_
