#include "storage/rocks/folder.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>

#include "absl/cleanup/cleanup.h"
#include "base/status.h"
#include "base/text.h"

namespace croupier {

absl::Status SyncFolder(const std::string& folder) {
  const int descriptor =
      open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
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

absl::Status Move(const std::string& from, const std::string& to) {
  if (std::rename(from.c_str(), to.c_str()) == 0)
    return SyncFolder(std::filesystem::path(to).parent_path());
  return absl::ErrnoToStatus(errno, "cannot move " + Quote(from));
}

absl::Status SettleNextCopy(const std::string& data) {
  const std::string next = NextCopyIn(data);
  const std::string copy = data + "/rocksdb";
  std::error_code error;
  if (!std::filesystem::exists(next, error)) return absl::OkStatus();
  if (!std::filesystem::exists(copy, error) && !error) return Move(next, copy);
  if (!error) std::filesystem::remove_all(next, error);
  if (error)
    return Conflict("cannot remove ", Quote(next), ": ", error.message());
  return absl::OkStatus();
}

absl::Status EndReplica(const std::string& data) {
  CROUPIER_RETURN_IF_ERROR(SettleNextCopy(data));
  std::error_code ignored;
  std::filesystem::remove_all(ReplicaWorkIn(data), ignored);
  return absl::OkStatus();
}

}  // namespace croupier
