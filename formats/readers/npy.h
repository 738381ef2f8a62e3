#ifndef CROUPIER_FORMATS_READERS_NPY_H_
#define CROUPIER_FORMATS_READERS_NPY_H_

#include "absl/status/statusor.h"
#include "formats/table/table.h"

namespace croupier::ingest {

// Opens NumPy's .npy files. Each item becomes the field "data". The settings
// must outlive the tables.
absl::StatusOr<TableOpener> OpenNpy(const Settings& settings);

// Returns a table of one partition's rows.
absl::StatusOr<Table> OpenNpyRows(const File& file,
                                  const linked::Location& location);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_READERS_NPY_H_
