#include "formats/files/lines.h"

#include <algorithm>
#include <utility>

#include "absl/strings/strip.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"

namespace croupier::ingest {

absl::Status ForEachLine(InputFile& file,
                         absl::FunctionRef<absl::StatusOr<bool>(
                             std::string_view line, int64_t number)>
                             visit,
                         std::string start) {
  int64_t offset = 0;
  return ForEachLineTo(file, offset, visit, std::move(start));
}

absl::Status ForEachLineTo(InputFile& file, int64_t& offset,
                           absl::FunctionRef<absl::StatusOr<bool>(
                               std::string_view line, int64_t number)>
                               visit,
                           std::string start) {
  std::string text = std::move(start);
  int64_t number = 0;
  for (bool ended = false; !ended;) {
    // Doubling keeps the time for a very long line linear.
    const int64_t size = std::max(kMiB, std::ssize(text));
    CROUPIER_ASSIGN_OR_RETURN(const int64_t read, file.Read(size, text));
    ended = read < size;
    if (ended && !text.empty() && !text.ends_with('\n')) text += '\n';
    text.reserve(text.size() + kLinePadding);
    size_t at = 0;
    for (size_t end = text.find('\n'); end != std::string::npos;
         end = text.find('\n', at)) {
      std::string_view line = std::string_view(text).substr(at, end - at);
      at = end + 1;
      offset += std::ssize(line) + 1;
      if (++number == 1) absl::ConsumePrefix(&line, kByteOrderMark);
      CROUPIER_ASSIGN_OR_RETURN(const bool more,
                                visit(absl::StripSuffix(line, "\r"), number));
      if (!more) return absl::OkStatus();
    }
    text.erase(0, at);
    if (std::ssize(text) >= kMaxSampleBytes)
      return OverLimit("line ", number + 1, " is longer than the limit of ",
                       FormatBytes(kMaxSampleBytes));
  }
  return absl::OkStatus();
}

}  // namespace croupier::ingest
