#include "storage/replica/files.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "absl/strings/str_format.h"
#include "base/descriptor.h"
#include "base/fingerprint.h"
#include "base/status.h"

namespace croupier {
namespace {

// A table's properties and footer take about 2 KiB.
constexpr int64_t kStampedBytes = 8 * kKiB;

}  // namespace

std::string FileName(v1::FolderFile::Kind kind, uint64_t number) {
  if (kind == v1::FolderFile::TABLE) return absl::StrFormat("%06d.sst", number);
  if (kind == v1::FolderFile::LOG) return absl::StrFormat("%06d.log", number);
  return absl::StrFormat("MANIFEST-%06d", number);
}

absl::StatusOr<std::string> ReadPiece(const std::string& path, int64_t offset,
                                      int64_t bytes) {
  // The message may go to a replica, which need not learn the folder.
  const std::string failure = "cannot read " + path.substr(path.rfind('/') + 1);
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return absl::ErrnoToStatus(errno, failure);
  std::string data(bytes, '\0');
  for (int64_t done = 0; done < bytes;) {
    const ssize_t got =
        pread(file.get(), data.data() + done, bytes - done, offset + done);
    if (got < 0) return absl::ErrnoToStatus(errno, failure);
    if (got == 0) return absl::OutOfRangeError(failure + ": it is too short");
    done += got;
  }
  return data;
}

absl::StatusOr<std::string> StampOf(const std::string& path, int64_t bytes) {
  const int64_t stamped = std::min(bytes, kStampedBytes);
  CROUPIER_ASSIGN_OR_RETURN(const std::string end,
                            ReadPiece(path, bytes - stamped, stamped));
  return std::string(Fingerprint::Of(end).Then(bytes).bytes());
}

}  // namespace croupier
