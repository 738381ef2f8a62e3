// Text, a line at a time.

#ifndef CROUPIER_FORMATS_FILES_LINES_H_
#define CROUPIER_FORMATS_FILES_LINES_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "formats/files/input_file.h"

namespace croupier::ingest {

inline constexpr std::string_view kByteOrderMark = "\ufeff";
// This many bytes after each line may be read, as simdjson needs.
inline constexpr size_t kLinePadding = 64;

// Visits each line, while `visit` returns true. A line comes without its LF or
// CRLF, and the first without a byte-order mark. `start` is what has already
// been read from the file.
absl::Status ForEachLine(InputFile& file,
                         absl::FunctionRef<absl::StatusOr<bool>(
                             std::string_view line, int64_t number)>
                             visit,
                         std::string start = "");

// Like ForEachLine. During each visit, `offset` is where the next line starts.
absl::Status ForEachLineTo(InputFile& file, int64_t& offset,
                           absl::FunctionRef<absl::StatusOr<bool>(
                               std::string_view line, int64_t number)>
                               visit,
                           std::string start = "");

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_FILES_LINES_H_
