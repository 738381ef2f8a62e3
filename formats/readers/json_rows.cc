#include "formats/readers/json_rows.h"

#include <string>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "formats/cells.h"
#include "formats/files/lines.h"
#include "formats/readers/json_array.h"

namespace croupier::ingest {
namespace {

absl::Status NotAnObject(std::string_view text, const std::string& place,
                         simdjson::error_code error) {
  std::string cause = "its syntax is wrong";
  if (absl::StrContains(text, '\0') || !IsUtf8(text)) {
    cause = "it is not UTF-8";
  } else if (text.starts_with('[')) {
    cause = "it is an array, which can only be the whole file";
  } else if (text == "{" || text.ends_with('[')) {
    cause =
        "an object spans several lines: put each on one with jq -c . or, for "
        "the items under a key, with jq -c '.KEY[]'";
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
  return Invalid(place, " is not one JSON object: ", cause, ": ",
                 Quote(text.substr(0, 60)));
}

}  // namespace

absl::Status ForEachObject(InputFile& file, ObjectVisitor visit) {
  static_assert(kLinePadding >= simdjson::SIMDJSON_PADDING);
  std::string start;
  CROUPIER_RETURN_IF_ERROR(file.Read(64 * kKiB, start).status());
  const bool array =
      Trim(absl::StripPrefix(start, kByteOrderMark)).starts_with('[');
  simdjson::dom::parser parser;
  auto parse = [&](std::string_view text,
                   int64_t number) -> absl::StatusOr<bool> {
    text = Trim(text);
    if (text.empty()) return true;
    const std::string place = absl::StrCat(array ? "item " : "line ", number);
    simdjson::dom::object object;
    const simdjson::error_code error =
        parser.parse(text.data(), text.size(), /*realloc_if_needed=*/false)
            .get(object);
    if (error != simdjson::SUCCESS) return NotAnObject(text, place, error);
    return visit(object, place, std::ssize(text));
  };
  return (array ? ForEachItem : ForEachLine)(file, parse, std::move(start));
}

}  // namespace croupier::ingest
