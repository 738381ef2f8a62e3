#include "formats/cells.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "absl/time/time.h"
#include "base/status.h"

namespace croupier::ingest {
namespace {

constexpr std::string_view kNoBreakSpace = "\u00a0";

bool AllDigits(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, absl::ascii_isdigit);
}

template <typename T>
std::optional<T> ParseAll(std::string_view text) {
  T value;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

// Parses a number as a program writes it, with a decimal point and no grouping.
std::optional<Number> ParsePlain(std::string_view text) {
  if (!text.starts_with("+-")) absl::ConsumePrefix(&text, "+");
  const std::optional<double> real = ParseAll<double>(text);
  if (!real) return std::nullopt;
  const std::string_view digits = absl::StripPrefix(text, "-");
  Number number = {.real = *real, .digits_only = AllDigits(digits)};
  number.zero_padded =
      digits.size() > 1 && digits[0] == '0' && absl::ascii_isdigit(digits[1]);
  const size_t point = std::min(text.find('.'), text.size());
  if (text.find_first_not_of(".0", point) == std::string_view::npos) {
    number.integer = ParseAll<int64_t>(text.substr(0, point));
    if (!number.integer)
      number.huge = ParseAll<uint64_t>(text.substr(0, point));
  }
  return number;
}

// Whether `whole` is one to three digits, then groups of three.
bool IsGrouped(std::string_view whole, std::string_view separators) {
  if (!absl::ConsumePrefix(&whole, "-")) absl::ConsumePrefix(&whole, "+");
  const std::vector<std::string_view> groups =
      absl::StrSplit(whole, absl::ByAnyChar(separators));
  return std::ranges::all_of(groups, AllDigits) && groups[0].size() <= 3 &&
         groups[0][0] != '0' &&
         std::all_of(groups.begin() + 1, groups.end(),
                     [](std::string_view group) { return group.size() == 3; });
}

std::optional<absl::Time> ParseDate(std::string_view text,
                                    std::string_view format) {
  static constexpr std::array kClear = {"%E4Y-%m-%d%ET%H:%M:%E*S%Ez",
                                        "%E4Y-%m-%d%ET%H:%M:%E*S",
                                        "%E4Y-%m-%d %H:%M:%E*S %Ez",
                                        "%E4Y-%m-%d %H:%M:%E*S",
                                        "%E4Y-%m-%d%ET%H:%M%Ez",
                                        "%E4Y-%m-%d%ET%H:%M",
                                        "%E4Y-%m-%d %H:%M",
                                        "%E4Y-%m-%d",
                                        "%d %b %E4Y",
                                        "%d-%b-%E4Y",
                                        "%b %d, %E4Y"};
  absl::Time time;
  if (!format.empty()) {
    // Refuse two-digit years, since %Y would take "24" for the year 24.
    if (absl::ParseTime(format, text, &time, nullptr) &&
        absl::ToCivilYear(time, absl::UTCTimeZone()).year() >= 100)
      return time;
    return std::nullopt;
  }
  // A date with slashes is unambiguous too, if its year comes first.
  const std::string dashed =
      absl::StrReplaceAll(text, {{"/", "-"}, {" UTC", ""}});
  for (const char* clear : kClear) {
    if (absl::ParseTime(clear, dashed, &time, nullptr)) return time;
  }
  return std::nullopt;
}

}  // namespace

std::string_view Trim(std::string_view cell) {
  do {
    cell = absl::StripAsciiWhitespace(cell);
  } while (absl::ConsumePrefix(&cell, kNoBreakSpace) ||
           absl::ConsumeSuffix(&cell, kNoBreakSpace));
  return cell;
}

bool IsMissing(std::string_view cell) {
  cell = Trim(cell);
  if (!cell.empty() && absl::ascii_isdigit(cell[0])) return false;
  return std::ranges::any_of(
      std::array{"", "na", "n/a", "#n/a", "null", "none"},
      [cell](const char* word) { return absl::EqualsIgnoreCase(cell, word); });
}

std::optional<bool> ParseBool(std::string_view cell) {
  if (absl::EqualsIgnoreCase(Trim(cell), "true")) return true;
  if (absl::EqualsIgnoreCase(Trim(cell), "false")) return false;
  return std::nullopt;
}

std::optional<Number> ParseNumber(std::string_view cell, char decimal_mark) {
  cell = Trim(cell);
  if (decimal_mark == '.' || cell.find('.') == std::string_view::npos) {
    if (std::optional<Number> plain = ParsePlain(cell)) return plain;
  }
  // No number that is formatted for people to read is longer than this.
  if (cell.size() > 64) return std::nullopt;
  const std::string text = absl::StrReplaceAll(
      cell, {{kNoBreakSpace, " "}, {"\u202f", " "}, {"\u2212", "-"}});
  const std::string_view separators = decimal_mark == '.' ? ", '" : ". '";
  const size_t mark = std::min(text.find(decimal_mark), text.size());
  std::string whole = text.substr(0, mark);
  if (whole.find_first_of(separators) != std::string::npos) {
    if (!IsGrouped(whole, separators)) return std::nullopt;
    std::erase_if(whole,
                  [&](char c) { return absl::StrContains(separators, c); });
  }
  return ParsePlain(mark == text.size() ? whole
                                        : whole + "." + text.substr(mark + 1));
}

absl::StatusOr<int64_t> ParseInteger(std::string_view cell, char decimal_mark) {
  const std::optional<Number> number = ParseNumber(cell, decimal_mark);
  if (number && number->integer) return *number->integer;
  return Invalid("it must be a whole number that fits an int64");
}

absl::StatusOr<int64_t> ParseTimestamp(std::string_view cell,
                                       std::string_view format,
                                       std::string_view unit) {
  const std::optional<Number> number = ParsePlain(Trim(cell));
  if (format.empty() && number && number->integer) return *number->integer;
  if (format.empty() && number)
    return Invalid("a timestamp that is a number must be whole");
  const std::optional<absl::Time> time = ParseDate(Trim(cell), format);
  if (!time) {
    return format.empty()
               ? Invalid(
                     "it is neither an integer nor an ISO 8601 date; say how "
                     "dates are written, as in --timestamp-format %d/%m/%Y")
               : Invalid("it does not match --timestamp-format");
  }
  absl::Duration tick;
  if (!absl::ParseDuration(absl::StrCat("1", unit), &tick)) {
    return Invalid("the timestamp unit is unknown");
  }
  absl::Duration rest;
  const int64_t ticks =
      absl::IDivDuration(*time - absl::UnixEpoch(), tick, &rest);
  if (rest == absl::ZeroDuration()) return ticks;
  return Invalid("it is no whole number of ", unit,
                 " that fits an int64; choose another --timestamp-unit");
}

}  // namespace croupier::ingest
