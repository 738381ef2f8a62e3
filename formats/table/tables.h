#ifndef CROUPIER_FORMATS_TABLE_TABLES_H_
#define CROUPIER_FORMATS_TABLE_TABLES_H_

#include "absl/status/statusor.h"
#include "formats/table/table.h"

namespace croupier::ingest {

// Returns the tables of the settings' files. They report their progress, and
// an error names the file. The settings must outlive them.
Tables TablesOfFiles(const Settings& settings, TableOpener open);

// Plans the tables, and returns an input with one sample for each row. Its
// recipe lists the tables' columns even if they are not being linked. The
// settings must outlive the input.
absl::StatusOr<Input> OpenTables(const Settings& settings,
                                 const Tables& tables);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_TABLE_TABLES_H_
