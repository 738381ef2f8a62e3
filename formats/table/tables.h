#ifndef CROUPIER_FORMATS_TABLE_TABLES_H_
#define CROUPIER_FORMATS_TABLE_TABLES_H_

#include "absl/status/statusor.h"
#include "formats/table/table.h"

namespace croupier::ingest {

// Opens the settings' files as tables, with one sample for each row. The
// settings must outlive the input.
absl::StatusOr<Input> OpenTables(const Settings& settings,
                                 const TableOpener& open);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_TABLE_TABLES_H_
