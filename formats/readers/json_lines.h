#ifndef CROUPIER_FORMATS_READERS_JSON_LINES_H_
#define CROUPIER_FORMATS_READERS_JSON_LINES_H_

#include "absl/status/statusor.h"
#include "formats/table/table.h"

namespace croupier::ingest {

// Opens files that have a JSON object on each line. Opening reads every line
// once, so that no later line can change a column's type. The settings must
// outlive the tables.
absl::StatusOr<TableOpener> OpenJsonLines(const Settings& settings);

// Returns a table of one partition's rows. The file and the location must
// outlive it.
absl::StatusOr<Table> OpenJsonRows(const File& file,
                                   const linked::Location& location,
                                   std::string_view arrow_schema);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_READERS_JSON_LINES_H_
