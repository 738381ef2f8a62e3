#include "base/file_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <iostream>
#include <system_error>

#include "base/status.h"

namespace croupier {

bool TryLockFile(int descriptor, bool sole, std::string_view name) {
  if (flock(descriptor, LOCK_NB | (sole ? LOCK_EX : LOCK_SH)) == 0) return true;
  if (errno == EWOULDBLOCK) return false;
  const std::string cause = std::generic_category().message(errno);
  std::cerr << absl::StrCat("warning: ", name, " cannot be locked (", cause,
                            "), so make sure that nothing else writes to it\n");
  return true;
}

absl::StatusOr<std::unique_ptr<FolderLock>> FolderLock::Take(
    const std::string& folder, std::string_view name, Kind kind) {
  std::unique_ptr<FolderLock> lock(new FolderLock);
  auto failure = [&] {
    return Conflict("cannot open ", name, ": ",
                    std::generic_category().message(errno));
  };
  absl::Status in_use =
      Error(absl::StatusCode::kAborted, name, " is in use by another process");
  // The folder itself is locked because earlier releases look only there, and
  // because a reader may find no file to lock. This lock need not reach other
  // hosts.
  const int own = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (own < 0) return failure();
  lock->descriptors_.push_back(own);
  if (flock(own, LOCK_NB | (kind == kSole ? LOCK_EX : LOCK_SH)) != 0 &&
      errno == EWOULDBLOCK)
    return in_use;
  // NFS shares the locks of a file, and grants a sole one only to a writer.
  const int file =
      openat(own, ".lock",
             O_CLOEXEC | (kind == kSole ? O_RDWR | O_CREAT : O_RDONLY), 0666);
  if (file < 0 && kind == kShared && errno == ENOENT) return lock;
  if (file < 0) return failure();
  lock->descriptors_.push_back(file);
  if (!TryLockFile(file, kind == kSole, name)) return in_use;
  return lock;
}

// A forked child shares the locks, and closing alone would leave them held.
FolderLock::~FolderLock() {
  for (const int descriptor : descriptors_) {
    flock(descriptor, LOCK_UN);
    close(descriptor);
  }
}

}  // namespace croupier
