// Cutting a file into partitions. The cuts decide the order, and so are a
// stored format.

#ifndef CROUPIER_FORMATS_LINK_CUTS_H_
#define CROUPIER_FORMATS_LINK_CUTS_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "formats/input.h"

namespace croupier::ingest {

// Cuts `rows` values of the tensor field `field` into partitions by the rule.
// The first value starts at `first`, and `gap` bytes lie between two.
absl::StatusOr<FileLayout> CutStrides(const v1::PartitionRule& rule,
                                      const v1::Field& field, int64_t rows,
                                      int64_t first, int64_t gap = 0);

// Adds a unit that is decoded as a whole, such as a row group, as one
// partition. A unit that is too large, or that has more rows than the user has
// asked for, becomes several, and each then decodes the rows before it too. An
// Arrow batch that can be read in parts is cut by the rule.
absl::Status AddUnit(const v1::PartitionRule& rule, linked::Location unit,
                     FileLayout& layout);

// Fails if one file would have more partitions than its link can hold in
// memory.
absl::Status CheckPartitionsOfFile(int64_t partitions);

// Returns the number of rows in the layout's locations.
int64_t RowsOf(const FileLayout& layout);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_LINK_CUTS_H_
