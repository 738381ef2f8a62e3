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
  // Trimmed.
  std::vector<std::string> cells;
  // Where it ends in the file.
  size_t end = 0;
  // Whether a space follows every delimiter, as in "a, b, c".
  bool spaced = true;
};

struct CsvHeader {
  char delimiter = ',';
  bool quoting = true;
  // Whether the space after a delimiter belongs to it.
  bool spaced = false;
  // Counted from 1; 0 if there is none.
  int64_t row = 0;
  // Whether rows with text stand above it.
  bool titled = false;
  // By ColumnName. Empty for a column that has none.
  std::vector<std::string> names;
};

// `readings` has the first rows under each delimiter that could be the file's.
// Where there is doubt, the error names the flag that settles it.
absl::StatusOr<CsvHeader> FindHeader(
    const std::map<char, std::vector<CsvLine>>& readings,
    std::optional<int64_t> header_row);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_CSV_CSV_HEADER_H_
