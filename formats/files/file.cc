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

absl::StatusOr<File> FindLocal(const std::string& path, bool may_be_pipe) {
  File file = {.name = path};
  struct stat status = {};
  if (stat(path.c_str(), &status) != 0)
    return Error(absl::StatusCode::kNotFound,
                 std::generic_category().message(errno));
  if (S_ISDIR(status.st_mode)) {
    file.is_folder = true;
  } else if (S_ISREG(status.st_mode)) {
    file.size = status.st_size;
    file.modified = status.st_mtime;
  } else if (S_ISFIFO(status.st_mode) && may_be_pipe) {
    CROUPIER_RETURN_IF_ERROR(CopyPipe(path, file));
  } else {
    return Invalid("it is not a regular file");
  }
  return file;
}

absl::StatusOr<std::vector<File>> ListLocal(
    const std::string& path,
    absl::FunctionRef<bool(const std::string&)> wanted) {
  std::vector<File> files;
  std::error_code error;
  for (fs::directory_iterator entry(path, error), end; !error && entry != end;
       entry.increment(error)) {
    if (!wanted(entry->path().filename())) continue;
    const std::string name = entry->path();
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
  if (name.starts_with(Bucket::kScheme)) return Bucket::Find(name);
  if (name != "-") return FindLocal(name, true);
  File file = {.name = "standard input"};
  CROUPIER_RETURN_IF_ERROR(CopyPipe(name, file));
  return file;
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
  if (file.bucket) return file.bucket->Open(file);
  return Unwrap(arrow::io::ReadableFile::Open(file.name));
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
