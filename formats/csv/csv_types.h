// The Arrow type that a CSV column's cells are read as. The planner decides
// what becomes of the column from there.

#ifndef CROUPIER_FORMATS_CSV_CSV_TYPES_H_
#define CROUPIER_FORMATS_CSV_CSV_TYPES_H_

#include <arrow/type_fwd.h>

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "formats/csv/csv_profile.h"
#include "formats/input.h"

namespace croupier::ingest {

struct CsvColumn {
  // Empty for an unnamed column.
  std::string name;
  ColumnProfile profile;
  // Null if the column is none of the table's. Its type is text, bool, int64,
  // uint64, float64 or null.
  std::shared_ptr<arrow::Field> field;
  char decimal_mark = '.';
  // Whether the column has the keys or the labels.
  bool has_role = false;
};

// Sets each column's field and mark. The profiles must have seen every row of
// every file.
absl::Status TypeColumns(const Settings& settings,
                         std::vector<CsvColumn>& columns);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_CSV_CSV_TYPES_H_
