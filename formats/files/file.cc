#include "formats/files/file.h"

#include <arrow/buffer.h>
#include <arrow/io/file.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "formats/arrow_status.h"
#include "formats/files/roots.h"
#include "formats/files/s3.h"

namespace croupier::ingest {
namespace {

namespace fs = std::filesystem;

absl::Status CopyPipe(const std::string& path, File& file) {
  const int pipe =
      path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY);
  if (pipe < 0) return absl::ErrnoToStatus(errno, "cannot open it");
  const absl::Cleanup close_pipe = [pipe] { close(pipe); };
  constexpr std::string_view kNoCopy = "cannot keep a copy in $TMPDIR";
  std::error_code error;
  std::string name = fs::temp_directory_path(error) / "croupier-XXXXXX";
  const int copy = error ? -1 : mkstemp(name.data());
  if (copy < 0)
    return absl::ErrnoToStatus(error ? error.value() : errno, kNoCopy);
  unlink(name.c_str());
  CROUPIER_ASSIGN_OR_RETURN(const auto writer,
                            Unwrap(arrow::io::FileOutputStream::Open(copy)));
  for (std::string block(kMiB, '\0');;) {
    const ssize_t size = read(pipe, block.data(), block.size());
    if (size < 0) return absl::ErrnoToStatus(errno, "cannot read it");
    if (size == 0) break;
    CROUPIER_RETURN_IF_ERROR(
        Annotate(FromArrow(writer->Write(block.data(), size)), kNoCopy));
    file.size += size;
  }
  // An empty pipe is refused, since that is what a failed writer leaves.
  if (file.size == 0) return Invalid("it is empty");
  CROUPIER_ASSIGN_OR_RETURN(file.copy,
                            Unwrap(arrow::io::ReadableFile::Open(dup(copy))));
  return absl::OkStatus();
}

// A path that this thread may use, for as long as the object lives.
struct Reached {
  std::string path;
  Descriptor file;
};

absl::StatusOr<Reached> Reach(const std::string& path) {
  CROUPIER_ASSIGN_OR_RETURN(const Roots* roots, RootScope::Current());
  if (roots == nullptr) return Reached{path};
  CROUPIER_ASSIGN_OR_RETURN(Descriptor file, roots->Reach(path));
  return Reached{PathOfDescriptor(file), std::move(file)};
}

absl::Status CheckAddress(std::string_view address) {
  CROUPIER_ASSIGN_OR_RETURN(const Roots* roots, RootScope::Current());
  return roots == nullptr ? absl::OkStatus() : roots->CheckAddress(address);
}

absl::StatusOr<File> FindLocal(const std::string& path, bool may_be_pipe) {
  CROUPIER_ASSIGN_OR_RETURN(const Reached reached, Reach(path));
  File file = {.name = path};
  struct stat status = {};
  if (stat(reached.path.c_str(), &status) != 0)
    return Error(absl::StatusCode::kNotFound,
                 std::generic_category().message(errno));
  if (S_ISDIR(status.st_mode)) {
    file.is_folder = true;
  } else if (S_ISREG(status.st_mode)) {
    file.size = status.st_size;
    file.modified = status.st_mtime;
    file.modified_nanos = status.st_mtim.tv_nsec;
  } else if (S_ISFIFO(status.st_mode) && may_be_pipe && !reached.file) {
    CROUPIER_RETURN_IF_ERROR(CopyPipe(path, file));
  } else {
    return Invalid("it is not a regular file");
  }
  return file;
}

absl::StatusOr<std::vector<File>> ListLocal(
    const std::string& path,
    absl::FunctionRef<bool(const std::string&)> wanted) {
  CROUPIER_ASSIGN_OR_RETURN(const Reached reached, Reach(path));
  std::vector<File> files;
  std::error_code error;
  for (fs::directory_iterator entry(reached.path, error), end;
       !error && entry != end; entry.increment(error)) {
    if (!wanted(entry->path().filename())) continue;
    const std::string name = path / entry->path().filename();
    CROUPIER_ASSIGN_OR_RETURN(
        files.emplace_back(),
        Annotate(FindLocal(name, false),
                 Quote(entry->path().filename().string())));
  }
  if (error) return Invalid(error.message());
  return files;
}

}  // namespace

std::string_view File::base_name() const {
  return std::string_view(name).substr(name.rfind('/') + 1);
}

std::string File::folder() const { return name.substr(0, name.rfind('/') + 1); }

absl::StatusOr<File> FindFile(const std::string& name) {
  if (name.starts_with(Bucket::kScheme)) {
    CROUPIER_RETURN_IF_ERROR(CheckAddress(name));
    return Bucket::Find(name);
  }
  if (name != "-") return FindLocal(name, true);
  CROUPIER_RETURN_IF_ERROR(Reach(name).status());
  File file = {.name = "standard input"};
  CROUPIER_RETURN_IF_ERROR(CopyPipe(name, file));
  return file;
}

absl::StatusOr<File> KnownFile(const std::string& name, int64_t size) {
  File file = {.name = name, .size = size};
  if (!name.starts_with(Bucket::kScheme)) return file;
  CROUPIER_RETURN_IF_ERROR(CheckAddress(name));
  CROUPIER_ASSIGN_OR_RETURN(file.bucket, Bucket::Of(name));
  return file;
}

std::string RealName(const std::string& name) {
  if (name.starts_with(Bucket::kScheme)) return name;
  std::error_code error;
  const fs::path real = fs::canonical(name, error);
  return error ? name : real.native();
}

absl::StatusOr<std::string> EtagOf(const File& file) {
  return file.bucket ? file.bucket->Etag(file) : "";
}

absl::StatusOr<std::vector<File>> ListFolder(
    const File& folder, absl::FunctionRef<bool(const std::string&)> wanted) {
  CROUPIER_ASSIGN_OR_RETURN(std::vector<File> files,
                            folder.bucket ? folder.bucket->List(folder)
                                          : ListLocal(folder.name, wanted));
  if (folder.bucket)
    std::erase_if(files, [&](const File& file) {
      return !wanted(std::string(file.base_name()));
    });
  for (File& file : files) {
    file.inner = absl::StrCat(folder.inner, folder.inner.empty() ? "" : "/",
                              file.base_name());
  }
  std::ranges::sort(files, {}, &File::name);
  return files;
}

absl::StatusOr<std::shared_ptr<arrow::io::RandomAccessFile>> OpenFile(
    const File& file) {
  if (file.is_folder) return Invalid("it is a folder");
  if (file.copy) return file.copy;
  if (file.bucket) {
    CROUPIER_RETURN_IF_ERROR(CheckAddress(file.name));
    return file.bucket->Open(file);
  }
  CROUPIER_ASSIGN_OR_RETURN(const Reached reached, Reach(file.name));
  if (!reached.file) return Unwrap(arrow::io::ReadableFile::Open(file.name));
  // A pipe that has taken the file's place must not block the server.
  const int opened =
      open(reached.path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  if (opened < 0) return absl::ErrnoToStatus(errno, "cannot open it");
  return Unwrap(arrow::io::ReadableFile::Open(opened));
}

absl::StatusOr<std::string> ReadAt(const File& file, int64_t offset,
                                   int64_t size) {
  CROUPIER_ASSIGN_OR_RETURN(const auto opened, OpenFile(file));
  std::string bytes(size, '\0');
  CROUPIER_ASSIGN_OR_RETURN(const int64_t read,
                            Unwrap(opened->ReadAt(offset, size, bytes.data())));
  bytes.resize(read);
  return bytes;
}

}  // namespace croupier::ingest
