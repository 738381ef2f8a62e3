#ifndef CROUPIER_BASE_FILE_LOCK_H_
#define CROUPIER_BASE_FILE_LOCK_H_

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace croupier {

// Takes an flock on an open file without waiting, and returns false if another
// is in the way. Some clusters' file systems have no locks, and must still be
// usable. There it prints a warning about `name`, and returns true.
bool TryLockFile(int descriptor, bool sole, std::string_view name);

// A lock on a folder between processes, also on different hosts, which is held
// until it is destroyed.
class FolderLock {
 public:
  enum Kind : bool { kShared, kSole };

  // Takes the lock without waiting, and fails with ABORTED if another is in the
  // way. A shared lock writes nothing, so it works on a read-only file system.
  // `name` is what a message calls the folder.
  static absl::StatusOr<std::unique_ptr<FolderLock>> Take(
      const std::string& folder, std::string_view name, Kind kind);

  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock();

 private:
  FolderLock() = default;

  std::vector<int> descriptors_;
};

}  // namespace croupier

#endif  // CROUPIER_BASE_FILE_LOCK_H_
