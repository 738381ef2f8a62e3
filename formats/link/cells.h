// Reading the fields whose values lie in files just as a batch has them.

#ifndef CROUPIER_FORMATS_LINK_CELLS_H_
#define CROUPIER_FORMATS_LINK_CELLS_H_

#include <span>

#include "absl/status/statusor.h"
#include "formats/files/file.h"
#include "proto/locations.pb.h"
#include "samples/partition.h"

namespace croupier::ingest {

// Returns a chunk for each of `cells`, which belong to `rows` rows of a dataset
// with this schema. `file` holds those that are no files of their own.
absl::StatusOr<Partition> ReadCells(const File& file, const v1::Schema& schema,
                                    std::span<const linked::Cells* const> cells,
                                    int64_t rows);

// Returns the cells of one row alone.
linked::Cells CellOf(const linked::Cells& cells, const v1::Field& field,
                     int row);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_LINK_CELLS_H_
