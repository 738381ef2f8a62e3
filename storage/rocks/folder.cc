#include "storage/rocks/folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "absl/cleanup/cleanup.h"
#include "base/status.h"
#include "base/text.h"

namespace croupier {
namespace {

int OpenFolder(const std::string& folder) {
  return open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

}  // namespace

absl::Status SyncFolder(const std::string& folder) {
  const int descriptor = OpenFolder(folder);
  const absl::Cleanup close_it = [descriptor] { close(descriptor); };
  if (descriptor >= 0 && fsync(descriptor) == 0) return absl::OkStatus();
  return absl::ErrnoToStatus(errno, "cannot sync " + Quote(folder));
}

absl::Status MakeFolder(const std::string& folder, std::string_view name) {
  std::error_code error;
  const std::filesystem::path path = std::filesystem::absolute(folder, error);
  std::filesystem::path old = path;
  while (!error && !std::filesystem::exists(old, error))
    old = old.parent_path();
  if (!error) std::filesystem::create_directories(path, error);
  if (error) return Conflict("cannot create ", name, ": ", error.message());
  for (auto made = path; made != old; made = made.parent_path()) {
    // A parent may be closed to reading, and then cannot be synced.
    SyncFolder(made.parent_path()).IgnoreError();
  }
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<FolderLock>> FolderLock::Take(
    const std::string& folder, std::string_view name, Kind kind) {
  const int descriptor = OpenFolder(folder);
  if (descriptor < 0) {
    return Conflict("cannot open ", name, ": ",
                    std::generic_category().message(errno));
  }
  std::unique_ptr<FolderLock> lock(new FolderLock(descriptor));
  if (flock(descriptor, LOCK_NB | (kind == kSole ? LOCK_EX : LOCK_SH)) != 0 &&
      errno == EWOULDBLOCK) {
    return Error(absl::StatusCode::kAborted, name,
                 " is in use by another server");
  }
  return lock;
}

// A forked child shares the lock, and closing alone would leave it held.
FolderLock::~FolderLock() {
  flock(descriptor_, LOCK_UN);
  close(descriptor_);
}

}  // namespace croupier
