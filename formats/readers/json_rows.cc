#include "formats/readers/json_rows.h"

#include <algorithm>
#include <string>

#include "absl/strings/match.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "formats/cells.h"

namespace croupier::ingest {
namespace {

absl::Status NotAnObject(std::string_view text, int64_t line,
                         simdjson::error_code error) {
  std::string cause = "its syntax is wrong";
  if (absl::StrContains(text, '\0') || !IsUtf8(text)) {
    cause = "it is not UTF-8";
  } else if (text.starts_with('[') || text == "{") {
    cause =
        "for one array, or objects over several lines, convert the file with "
        "jq -c";
  } else if (!text.starts_with('{')) {
    cause = "it is another kind of value, or other text";
  } else if (absl::StrContains(text, "}\r{")) {
    cause = "its lines end in CR alone, and not in LF";
  } else if (error == simdjson::BIGINT_ERROR ||
             error == simdjson::NUMBER_ERROR) {
    cause = "a number is malformed, or too large for 64 bits";
  } else if (absl::StrContains(text, "NaN") ||
             absl::StrContains(text, "Infinity")) {
    cause = "NaN and Infinity are no JSON, so write null";
  } else if (!text.ends_with('}') && !text.ends_with("},")) {
    cause = "it is truncated";
  }
  return Invalid("line ", line, " is not one JSON object: ", cause, ": ",
                 Quote(text.substr(0, 60)));
}

}  // namespace

absl::Status ForEachObject(InputFile& file, ObjectVisitor visit) {
  simdjson::dom::parser parser;
  std::string text;
  int64_t line = 0;
  for (bool ended = false; !ended;) {
    // Doubling keeps the time for a very long line linear.
    const int64_t size = std::max(kMiB, std::ssize(text));
    CROUPIER_ASSIGN_OR_RETURN(const int64_t read, file.Read(size, text));
    ended = read < size;
    if (ended) text += '\n';
    text.reserve(text.size() + simdjson::SIMDJSON_PADDING);
    size_t at = line == 0 && text.starts_with("\ufeff") ? 3 : 0;
    for (size_t end = text.find('\n'); end != std::string::npos;
         end = text.find('\n', at)) {
      const std::string_view row =
          Trim(std::string_view(text).substr(at, end - at));
      at = end + 1;
      ++line;
      if (row.empty()) continue;
      simdjson::dom::object object;
      const simdjson::error_code error =
          parser.parse(row.data(), row.size(), /*realloc_if_needed=*/false)
              .get(object);
      if (error != simdjson::SUCCESS) return NotAnObject(row, line, error);
      CROUPIER_ASSIGN_OR_RETURN(const bool more,
                                visit(object, line, std::ssize(row)));
      if (!more) return absl::OkStatus();
    }
    text.erase(0, at);
    if (std::ssize(text) >= kMaxSampleBytes)
      return OverLimit("line ", line + 1, " is longer than the limit of ",
                       FormatBytes(kMaxSampleBytes));
  }
  return absl::OkStatus();
}

}  // namespace croupier::ingest
