#ifndef CROUPIER_FORMATS_READERS_TEXT_H_
#define CROUPIER_FORMATS_READERS_TEXT_H_

#include "absl/status/statusor.h"
#include "formats/table/table.h"

namespace croupier::ingest {

// Opens plain text files. Each line, paragraph or file is a row with the column
// "text". The settings must outlive the tables.
absl::StatusOr<TableOpener> OpenText(const Settings& settings);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_READERS_TEXT_H_
