#ifndef CROUPIER_FORMATS_FILES_S3_H_
#define CROUPIER_FORMATS_FILES_S3_H_

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "formats/files/file.h"

namespace arrow::fs {
class FileSystem;
}

namespace croupier::ingest {

// Implements the functions of file.h for an S3 bucket. The endpoint and the
// credentials come from AWS's variables and files. Thread-safe.
class Bucket {
 public:
  static constexpr std::string_view kScheme = "s3://";

  // Looks up an s3:// address. The key is taken as it is written, with no
  // escapes. Files of one bucket share a connection.
  static absl::StatusOr<File> Find(const std::string& address);

  // Returns the bucket of an address.
  static absl::StatusOr<std::shared_ptr<const Bucket>> Of(
      const std::string& address);

  absl::StatusOr<std::string> Etag(const File& file) const;
  absl::StatusOr<std::vector<File>> List(const File& folder) const;
  absl::StatusOr<std::shared_ptr<arrow::io::RandomAccessFile>> Open(
      const File& file) const;

 private:
  static absl::StatusOr<std::shared_ptr<const Bucket>> Connect(
      const std::string& name);

  std::shared_ptr<arrow::fs::FileSystem> system_;
};

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_FILES_S3_H_
