#include "trainer/loop/checkpoint.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <fstream>
#include <string>

#include "base/fingerprint.h"
#include "base/status.h"
#include "base/text.h"

namespace croupier {
namespace {

constexpr std::string_view kMagic = "croupier checkpoint ";
constexpr std::string_view kVersion = "1";
constexpr size_t kChecksumBytes = 16;

absl::Status FileError(std::string_view doing,
                       const std::filesystem::path& path) {
  const int error = errno;
  return absl::ErrnoToStatus(
      error, absl::StrCat("cannot ", doing, " ", Quote(path.native())));
}

absl::Status WriteDurably(const std::filesystem::path& path,
                          std::string_view bytes) {
  const std::unique_ptr<FILE, int (*)(FILE*)> file(
      std::fopen(path.c_str(), "we"), std::fclose);
  const bool ok =
      file && std::fwrite(bytes.data(), bytes.size(), 1, file.get()) == 1 &&
      std::fflush(file.get()) == 0 && fsync(fileno(file.get())) == 0;
  return ok ? absl::OkStatus() : FileError("write", path);
}

}  // namespace

absl::StatusOr<std::unique_ptr<CheckpointDir>> CheckpointDir::Open(
    const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  errno = error.value();
  const int descriptor =
      error ? -1 : open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return FileError("use the checkpoint folder", folder);
  std::unique_ptr<CheckpointDir> opened(
      new CheckpointDir(folder / "checkpoint", descriptor));
  if (access(folder.c_str(), W_OK) != 0)
    return FileError("write to the checkpoint folder", folder);
  auto lock = FolderLock::Take(
      folder, "the checkpoint folder " + Quote(folder.native()),
      FolderLock::kSole);
  if (absl::IsAborted(lock.status())) {
    return Conflict("another job is using the checkpoint folder ",
                    Quote(folder.native()));
  }
  CROUPIER_ASSIGN_OR_RETURN(opened->lock_, std::move(lock));
  return opened;
}

CheckpointDir::~CheckpointDir() { close(folder_); }

absl::StatusOr<std::optional<trainer::Checkpoint>> CheckpointDir::Read() const {
  std::ifstream file(file_, std::ios::binary);
  if (!file && errno == ENOENT) return std::nullopt;
  std::error_code error;
  const uintmax_t size = std::filesystem::file_size(file_, error);
  if (!file || error) return FileError("read", file_);
  absl::Status damaged =
      Error(absl::StatusCode::kDataLoss, Quote(file_.native()),
            " is damaged, or is no checkpoint; move it away to start afresh");
  if (size > INT32_MAX) return damaged;
  std::string bytes(size, '\0');
  if (!file.read(bytes.data(), std::ssize(bytes)))
    return FileError("read", file_);

  std::string_view rest = bytes;
  const size_t line = rest.find('\n');
  if (!rest.starts_with(kMagic) || line == std::string_view::npos)
    return damaged;
  if (const auto version = rest.substr(kMagic.size(), line - kMagic.size());
      version != kVersion) {
    return Error(absl::StatusCode::kUnimplemented, Quote(file_.native()),
                 " has the format version ", Quote(version),
                 ", and this release reads ", kVersion);
  }
  rest.remove_prefix(line + 1);
  const std::string_view record =
      rest.substr(std::min(kChecksumBytes, rest.size()));
  trainer::Checkpoint checkpoint;
  if (!rest.starts_with(Fingerprint::Of(record).bytes()) ||
      !checkpoint.ParseFromString(record)) {
    return damaged;
  }
  return checkpoint;
}

absl::Status CheckpointDir::Write(const trainer::Checkpoint& checkpoint) const {
  const std::string record = checkpoint.SerializeAsString();
  const std::filesystem::path partial = file_.native() + ".partial";
  absl::Status status = WriteDurably(
      partial, absl::StrCat(kMagic, kVersion, "\n",
                            Fingerprint::Of(record).bytes(), record));
  if (status.ok() && (std::rename(partial.c_str(), file_.c_str()) != 0 ||
                      fsync(folder_) != 0)) {
    status = FileError("replace", file_);
  }
  if (!status.ok()) std::remove(partial.c_str());
  return status;
}

}  // namespace croupier
