// Finding a table's delimiter and header from its first rows.

#ifndef CROUPIER_FORMATS_CSV_CSV_HEADER_H_
#define CROUPIER_FORMATS_CSV_CSV_HEADER_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace croupier::ingest {

struct CsvLine {
  // The cells, without surrounding spaces.
  std::vector<std::string> cells;
  // The offset in the file at which the line ends.
  size_t end = 0;
  // Whether a space follows every delimiter, as in "a, b, c".
  bool spaced = true;
};

struct CsvHeader {
  char delimiter = ',';
  bool quoting = true;
  // Whether the header itself has quotes.
  bool quoted = false;
  // Whether the space after a delimiter is part of the delimiter.
  bool spaced = false;
  // The header's row, counted from 1, or 0 if there is no header.
  int64_t row = 0;
  // Whether rows with text stand above the header.
  bool titled = false;
  // Each column's name, as ColumnName gives it. An unnamed column has "".
  std::vector<std::string> names;
};

// `readings` holds the file's first rows as parsed with each candidate
// delimiter. If the delimiter or the header is in doubt, the error names the
// flag that settles it.
absl::StatusOr<CsvHeader> FindHeader(
    const std::map<char, std::vector<CsvLine>>& readings,
    std::optional<int64_t> header_row);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_CSV_CSV_HEADER_H_
