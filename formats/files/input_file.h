#ifndef CROUPIER_FORMATS_FILES_INPUT_FILE_H_
#define CROUPIER_FORMATS_FILES_INPUT_FILE_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "base/limits.h"
#include "formats/input.h"

namespace arrow {
namespace io {
class InputStream;
}
namespace util {
class Codec;
}
}  // namespace arrow

namespace croupier::ingest {

// Returns a name's last ending in lower case, ignoring an ending for
// compression: ".csv" for "a.CSV.gz", and ".tar" for "a.tgz".
std::string EndingOf(std::string_view name);

// Returns whether a file of this name is decompressed as it is read.
bool IsCompressed(std::string_view name);

// Returns up to `size` bytes from the start of the file's contents.
absl::StatusOr<std::string> ReadStart(const File& file, int64_t size);

// A file that is read once from its start, and decompressed if its name
// says so. Errors do not name the file.
class InputFile {
 public:
  // Reads from S3 are made in blocks of `ahead` bytes, since each is a request.
  static absl::StatusOr<InputFile> Open(const File& file,
                                        int64_t ahead = 8 * kMiB);

  // Appends `size` bytes to `out`, or fewer at the end of the file. Returns the
  // number of bytes appended.
  absl::StatusOr<int64_t> Read(int64_t size, std::string& out);

  // Skips up to `size` bytes, if that is faster than reading them. Returns the
  // number of bytes skipped.
  int64_t Skip(int64_t size);

  // Returns the size of the contents, if it is known without reading them.
  std::optional<int64_t> size() const;

  // The bytes on disk that have been read so far.
  int64_t position() const;

  const std::shared_ptr<arrow::io::InputStream>& stream() const {
    return contents_;
  }

  // Called with the position after each read.
  std::function<void(int64_t)> on_progress = [](int64_t) {};

 private:
  File file_;
  bool compressed_ = false;
  std::shared_ptr<arrow::util::Codec> codec_;
  std::shared_ptr<arrow::io::RandomAccessFile> opened_;
  std::shared_ptr<arrow::io::InputStream> stored_;
  std::shared_ptr<arrow::io::InputStream> contents_;
  // The offset in the file at which `stored_` starts.
  int64_t start_ = 0;
};

// ForEachFile visits each of the settings' files in turn, and puts the file's
// name before any error. The visitor calls `report` with the number of the
// file's bytes that are done, which is shown as the progress of `pass`.
using Report = std::function<void(int64_t bytes)>;
absl::Status ForEachFile(
    const Settings& settings, std::string_view pass,
    absl::FunctionRef<absl::Status(size_t index, const Report& report)> visit);

// Like the ForEachFile above, but opens each file and reports the progress
// itself.
absl::Status ForEachFile(
    const Settings& settings, std::string_view pass,
    absl::FunctionRef<absl::Status(size_t index, InputFile& file)> visit);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_FILES_INPUT_FILE_H_
