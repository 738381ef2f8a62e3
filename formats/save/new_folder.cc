#include "formats/save/new_folder.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <system_error>
#include <utility>

#include "absl/strings/match.h"
#include "base/random_id.h"
#include "base/status.h"
#include "base/text.h"

namespace croupier::ingest {
namespace {

namespace fs = std::filesystem;

absl::Status CannotWrite(const fs::path& path, int error) {
  return absl::ErrnoToStatus(error, "cannot write " + QuotePath(path.native()));
}

// A link counts as there even if it leads nowhere.
bool IsThere(const fs::path& path) {
  std::error_code error;
  return fs::exists(fs::symlink_status(path, error));
}

absl::Status CheckEmptyFolder(const fs::path& path) {
  std::error_code error;
  if (!fs::is_directory(path, error))
    return Conflict(QuotePath(path.native()), " exists, and is not a folder");
  const fs::directory_iterator first(path, error);
  if (error) return CannotWrite(path, error.value());
  if (first == fs::directory_iterator()) return absl::OkStatus();
  return Conflict(QuotePath(path.native()), " is not empty, since it holds ",
                  Quote(first->path().filename().native()),
                  ": give a new or an empty folder");
}

absl::Status Move(const fs::path& from, const fs::path& to) {
  if (renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(),
                RENAME_NOREPLACE) == 0) {
    return absl::OkStatus();
  }
  // NFS and some other file systems lack the flag.
  if (errno != EINVAL && errno != ENOSYS) return CannotWrite(to, errno);
  if (IsThere(to)) return CannotWrite(to, EEXIST);
  if (std::rename(from.c_str(), to.c_str()) != 0) return CannotWrite(to, errno);
  return absl::OkStatus();
}

}  // namespace

NewFolder::NewFolder(fs::path path, fs::path aside, bool existed)
    : path_(std::move(path)), aside_(std::move(aside)), existed_(existed) {}

NewFolder::~NewFolder() {
  std::error_code ignored;
  fs::remove_all(aside_, ignored);
}

absl::StatusOr<std::unique_ptr<NewFolder>> NewFolder::Begin(
    const std::string& path) {
  if (path.empty()) return Invalid("the folder's name is empty");
  fs::path folder = path;
  if (!folder.has_filename()) folder = folder.parent_path();
  const bool existed = IsThere(folder);
  if (existed) CROUPIER_RETURN_IF_ERROR(CheckEmptyFolder(folder));
  // The nearest folder that exists is on the right file system for a rename.
  fs::path nearest = folder;
  while (nearest.has_relative_path() && !IsThere(nearest))
    nearest = nearest.parent_path();
  fs::path aside =
      nearest / absl::StrCat("croupier-", RandomId().substr(0, 12), ".partial");
  if (mkdir(aside.c_str(), 0777) != 0) return CannotWrite(folder, errno);
  return std::unique_ptr<NewFolder>(
      new NewFolder(std::move(folder), std::move(aside), existed));
}

absl::Status NewFolder::Write(const std::string& name,
                              std::string_view contents) {
  if (absl::StrContains(name, '/'))
    return Invalid(Quote(name), " is not the name of a file");
  std::FILE* file = std::fopen((aside_ / name).c_str(), "wbxe");
  if (file == nullptr) return CannotWrite(path_ / name, errno);
  const bool whole =
      contents.empty() ||
      std::fwrite(contents.data(), contents.size(), 1, file) == 1;
  int error = whole ? 0 : errno;
  if (std::fclose(file) != 0 && whole) error = errno;
  if (!whole || error != 0) return CannotWrite(path_ / name, error);
  names_.push_back(name);
  return absl::OkStatus();
}

absl::Status NewFolder::Commit() {
  std::error_code error;
  if (!existed_) {
    if (path_.has_parent_path())
      fs::create_directories(path_.parent_path(), error);
    return error ? CannotWrite(path_, error.value()) : Move(aside_, path_);
  }
  for (size_t i = 0; i < names_.size(); ++i) {
    absl::Status status = Move(aside_ / names_[i], path_ / names_[i]);
    if (status.ok()) continue;
    while (i > 0) fs::remove(path_ / names_[--i], error);
    return status;
  }
  return absl::OkStatus();
}

}  // namespace croupier::ingest
