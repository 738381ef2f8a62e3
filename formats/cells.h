// What the text of one cell means. Surrounding spaces are ignored.

#ifndef CROUPIER_FORMATS_CELLS_H_
#define CROUPIER_FORMATS_CELLS_H_

#include <cstdint>
#include <optional>
#include <string_view>

#include "absl/status/statusor.h"

namespace croupier::ingest {

// Removes surrounding spaces, including the no-break spaces that spreadsheets
// leave behind.
std::string_view Trim(std::string_view cell);

// Returns whether the cell is empty, or is a word such as NA or null.
bool IsMissing(std::string_view cell);

std::optional<bool> ParseBool(std::string_view cell);

struct Number {
  double real = 0;
  // The exact value, if it is whole and fits an int64. Set for both "12" and
  // "12.0".
  std::optional<int64_t> integer;
  // The same for a value above the range of an int64 that fits a uint64.
  std::optional<uint64_t> huge;
  // Whether the number is written with digits alone, with no fraction or
  // exponent.
  bool digits_only = false;
  // Whether the number has leading zeros, as in "007", which is more often a
  // code than a number.
  bool zero_padded = false;
};

// `decimal_mark` is '.' or ','. The other mark, or a space, may separate
// thousands.
std::optional<Number> ParseNumber(std::string_view cell, char decimal_mark);
absl::StatusOr<int64_t> ParseInteger(std::string_view cell, char decimal_mark);

// Returns an integer unchanged, and a date as whole `unit`s ("s", "ms", "us" or
// "ns") since 1970. A date is ISO 8601, or in the strftime `format` if one is
// given, and is in UTC unless it names a zone.
absl::StatusOr<int64_t> ParseTimestamp(std::string_view cell,
                                       std::string_view format,
                                       std::string_view unit);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_CELLS_H_
