// Reading some rows of an Arrow batch. Arrow's library reads only whole
// buffers, unless the file is mapped, and a mapped file that shrinks would kill
// the server.

#ifndef CROUPIER_FORMATS_READERS_IPC_SLICES_H_
#define CROUPIER_FORMATS_READERS_IPC_SLICES_H_

#include <set>
#include <string>

#include "absl/status/statusor.h"
#include "formats/table/table.h"

namespace croupier::ingest {

// Returns whether ReadIpcSlice knows all of the schema's types.
bool CanSliceIpc(const arrow::Schema& schema);

// Reads the `wanted` columns of `rows` rows from `first` on, of a batch that is
// not compressed.
absl::StatusOr<std::shared_ptr<arrow::RecordBatch>> ReadIpcSlice(
    const File& file, const linked::ArrowBatch& place,
    const arrow::Schema& schema, const std::set<std::string>& wanted,
    int64_t first, int64_t rows);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_READERS_IPC_SLICES_H_
