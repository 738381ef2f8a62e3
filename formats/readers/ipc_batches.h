// Reading an Arrow file or stream in place.

#ifndef CROUPIER_FORMATS_READERS_IPC_BATCHES_H_
#define CROUPIER_FORMATS_READERS_IPC_BATCHES_H_

#include <arrow/ipc/options.h>

#include "absl/status/statusor.h"
#include "formats/table/table.h"

namespace croupier::ingest {

// Returns the table of a file that is being linked, whose schema is known. It
// reads only the columns that are wanted. The arguments must outlive it.
absl::StatusOr<Table> LinkIpc(const Linking& link, const File& file,
                              const std::shared_ptr<arrow::Schema>& schema);

// Returns a table of one partition's rows. The arguments must outlive it.
absl::StatusOr<Table> OpenIpcRows(const File& file,
                                  const linked::Location& location);

arrow::ipc::IpcReadOptions IpcOptions();

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_READERS_IPC_BATCHES_H_
