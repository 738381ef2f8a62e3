// The first pass over CSV files, which profiles their columns.

#ifndef CROUPIER_FORMATS_CSV_CSV_SCAN_H_
#define CROUPIER_FORMATS_CSV_CSV_SCAN_H_

#include <vector>

#include "absl/status/statusor.h"
#include "formats/csv/csv_types.h"

namespace croupier::ingest {

struct CsvScan {
  // The columns of all the files, as they first appear.
  std::vector<CsvColumn> columns;
  // For each file, the index in `columns` of each of its own.
  std::vector<std::vector<size_t>> places;
};

// Reads every row. Refuses a file that may be no table, or whose quotes may be
// plain text.
absl::StatusOr<CsvScan> ScanCsv(const Settings& settings);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_CSV_CSV_SCAN_H_
