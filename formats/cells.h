// What the text of one cell means. Surrounding spaces are ignored.

#ifndef CROUPIER_FORMATS_CELLS_H_
#define CROUPIER_FORMATS_CELLS_H_

#include <cstdint>
#include <optional>
#include <string_view>

#include "absl/status/statusor.h"

namespace croupier::ingest {

// Also removes no-break spaces, which spreadsheets leave behind.
std::string_view Trim(std::string_view cell);

// Empty, or a word such as NA or null.
bool IsMissing(std::string_view cell);

std::optional<bool> ParseBool(std::string_view cell);

struct Number {
  double real = 0;
  // Exact. Set for "12" and "12.0", if it fits.
  std::optional<int64_t> integer;
  // Written with digits alone: no fraction or exponent.
  bool digits_only = false;
  // As in "007", which is more often a code than a number.
  bool zero_padded = false;
};

// `decimal_mark` is '.' or ','. The other one, or a space, may part thousands.
std::optional<Number> ParseNumber(std::string_view cell, char decimal_mark);
absl::StatusOr<int64_t> ParseInteger(std::string_view cell, char decimal_mark);

// An integer as it is, or a date as whole `unit`s ("s", "ms", "us" or "ns")
// since 1970. A date is ISO 8601, or in the strftime `format` if one is given,
// and is in UTC unless it says otherwise.
absl::StatusOr<int64_t> ParseTimestamp(std::string_view cell,
                                       std::string_view format,
                                       std::string_view unit);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_CELLS_H_
