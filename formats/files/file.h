// Files and folders, on this machine or in S3. Errors do not name the file.
// A server confines these functions to its roots: see roots.h.

#ifndef CROUPIER_FORMATS_FILES_FILE_H_
#define CROUPIER_FORMATS_FILES_FILE_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

namespace arrow::io {
class RandomAccessFile;
}

namespace croupier::ingest {

class Bucket;

struct File {
  // The path or address, as the user would write it.
  std::string name;
  // The file's path within the folder that the user gave, if any.
  std::string inner;
  int64_t size = 0;
  bool is_folder = false;
  // When the file was last changed, in seconds since 1970. A pipe has no such
  // time.
  std::optional<int64_t> modified;
  // The further nanoseconds, for a file on a disk.
  int64_t modified_nanos = 0;

  // `bucket` is set for a file in S3, and `copy` for a pipe that has been
  // copied. At most one is set.
  std::shared_ptr<const Bucket> bucket;
  std::shared_ptr<arrow::io::RandomAccessFile> copy;

  std::string_view base_name() const;
  // Returns the start of `name`, up to and with its last slash.
  std::string folder() const;
};

// Looks up a path, an s3:// address, or "-" for standard input. A pipe is
// copied to a nameless file in $TMPDIR, since most formats are read twice.
absl::StatusOr<File> FindFile(const std::string& name);

// Returns a file that was found before, without looking it up again.
absl::StatusOr<File> KnownFile(const std::string& name, int64_t size);

// Returns a name that is the same however a file's path is spelled.
std::string RealName(const std::string& name);

// Asks S3 for an object's present ETag. A file on a disk has the empty one.
absl::StatusOr<std::string> EtagOf(const File& file);

// Returns a folder's direct entries, sorted by the bytes of their names. Links
// are followed. Only the entries whose base name is `wanted` are looked at.
absl::StatusOr<std::vector<File>> ListFolder(
    const File& folder, absl::FunctionRef<bool(const std::string&)> wanted =
                            [](const std::string&) { return true; });

// Opens a file. Use only ReadAt on the result, since all readers of a pipe's
// copy share one position.
absl::StatusOr<std::shared_ptr<arrow::io::RandomAccessFile>> OpenFile(
    const File& file);

// Reads up to `size` bytes from `offset`, without decompressing them.
absl::StatusOr<std::string> ReadAt(const File& file, int64_t offset,
                                   int64_t size);

// Must be called before the program ends, once no File is left.
void ShutDownS3();

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_FILES_FILE_H_
