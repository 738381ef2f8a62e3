#ifndef CROUPIER_FORMATS_TABLE_TABLES_H_
#define CROUPIER_FORMATS_TABLE_TABLES_H_

#include "absl/status/statusor.h"
#include "formats/table/table.h"

namespace croupier::ingest {

// The samples of the settings' files, a row each. The settings outlive the
// input.
absl::StatusOr<Input> OpenTables(const Settings& settings,
                                 const TableOpener& open);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_TABLE_TABLES_H_
