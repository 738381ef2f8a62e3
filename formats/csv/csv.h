#ifndef CROUPIER_FORMATS_CSV_CSV_H_
#define CROUPIER_FORMATS_CSV_CSV_H_

#include "absl/status/statusor.h"
#include "formats/table/table.h"

namespace croupier::ingest {

// Opens CSV and TSV files. Opening reads every row once, so that no later row
// can change a column's type. The settings must outlive the tables.
absl::StatusOr<TableOpener> OpenCsv(const Settings& settings);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_CSV_CSV_H_
