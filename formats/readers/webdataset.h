#ifndef CROUPIER_FORMATS_READERS_WEBDATASET_H_
#define CROUPIER_FORMATS_READERS_WEBDATASET_H_

#include "absl/status/statusor.h"
#include "formats/table/table.h"

namespace croupier::ingest {

// Opens WebDataset shards: tar archives in which the files that share a base
// name make one sample. The settings must outlive the tables.
absl::StatusOr<TableOpener> OpenWebDataset(const Settings& settings);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_READERS_WEBDATASET_H_
