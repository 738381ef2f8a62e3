#ifndef CROUPIER_FORMATS_READERS_IPC_H_
#define CROUPIER_FORMATS_READERS_IPC_H_

#include "absl/status/statusor.h"
#include "formats/table/table.h"

namespace croupier::ingest {

// Opens Arrow IPC files and streams, in which Hugging Face saves datasets. The
// settings must outlive the tables.
absl::StatusOr<TableOpener> OpenIpc(const Settings& settings);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_READERS_IPC_H_
