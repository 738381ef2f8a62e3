#ifndef CROUPIER_CLIENT_INGEST_INPUT_FILE_H_
#define CROUPIER_CLIENT_INGEST_INPUT_FILE_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "client/ingest/input.h"

namespace arrow {
class Status;
namespace io {
class InputStream;
class ReadableFile;
}  // namespace io
namespace util {
class Codec;
}
}  // namespace arrow

namespace croupier::ingest {

absl::Status FromArrow(const arrow::Status& status);

// A file that is read once from its start, through gzip if its name ends in
// ".gz". Errors do not name it.
class InputFile {
 public:
  static absl::StatusOr<InputFile> Open(const std::string& path);

  // Appends `size` bytes to `out`, or fewer at the end. Returns how many.
  absl::StatusOr<int64_t> Read(int64_t size, std::string& out);

  // The size of the contents, where that is known without reading them.
  std::optional<int64_t> size() const;

  // Called after each read with the bytes on disk that have been read so far.
  std::function<void(int64_t)> on_progress = [](int64_t) {};

 private:
  std::shared_ptr<arrow::util::Codec> codec_;
  std::shared_ptr<arrow::io::ReadableFile> file_;
  std::shared_ptr<arrow::io::InputStream> contents_;
};

// Opens each of the settings' files in turn, reports the progress as `pass`,
// and puts the file's name before an error.
absl::Status ForEachFile(
    const Settings& settings, std::string_view pass,
    absl::FunctionRef<absl::Status(size_t index, InputFile& file)> visit);

}  // namespace croupier::ingest

#endif  // CROUPIER_CLIENT_INGEST_INPUT_FILE_H_
