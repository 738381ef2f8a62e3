// Files and folders, on this machine or in S3. Errors do not name them.

#ifndef CROUPIER_FORMATS_FILES_FILE_H_
#define CROUPIER_FORMATS_FILES_FILE_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace arrow::io {
class RandomAccessFile;
}

namespace croupier::ingest {

class Bucket;

struct File {
  // As the user would write it.
  std::string name;
  // Its path within the folder that the user gave, if any.
  std::string inner;
  int64_t size = 0;
  bool is_folder = false;

  // At most one of these.
  std::shared_ptr<const Bucket> bucket;
  std::shared_ptr<arrow::io::RandomAccessFile> copy;

  std::string_view base_name() const;
};

// A path, an s3:// address, or "-" for standard input. A pipe is copied to a
// nameless file in $TMPDIR, since most formats are read twice.
absl::StatusOr<File> FindFile(const std::string& name);

// What lies directly in a folder, by the bytes of the names. Links are
// followed.
absl::StatusOr<std::vector<File>> ListFolder(const File& folder);

// For ReadAt alone: a copy's position is shared.
absl::StatusOr<std::shared_ptr<arrow::io::RandomAccessFile>> OpenFile(
    const File& file);

// Up to `size` bytes from `offset`, as they are stored.
absl::StatusOr<std::string> ReadAt(const File& file, int64_t offset,
                                   int64_t size);

// Call it before the program ends, once no File is left.
void ShutDownS3();

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_FILES_FILE_H_
