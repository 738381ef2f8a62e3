// Creates, syncs and locks folders, which RocksDB leaves to its user.

#ifndef CROUPIER_STORAGE_ROCKS_FOLDER_H_
#define CROUPIER_STORAGE_ROCKS_FOLDER_H_

#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace croupier {

// Creates the folder and its parents, and syncs their entries. `name` is what
// a message calls it, as in `the data folder "x"`.
absl::Status MakeFolder(const std::string& folder, std::string_view name);

absl::Status SyncFolder(const std::string& folder);

// A lock between processes, held until it is destroyed. RocksDB has none for
// readers or for backups. It works on a file system that is read-only.
class FolderLock {
 public:
  enum Kind : bool { kShared, kSole };

  // Takes the lock without waiting. Fails with ABORTED if another lock is in
  // the way.
  static absl::StatusOr<std::unique_ptr<FolderLock>> Take(
      const std::string& folder, std::string_view name, Kind kind);
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock();

 private:
  explicit FolderLock(int descriptor) : descriptor_(descriptor) {}

  const int descriptor_;
};

}  // namespace croupier

#endif  // CROUPIER_STORAGE_ROCKS_FOLDER_H_
