// The stored form of a list of rows (docs/reference/format.md).

#ifndef CROUPIER_STORAGE_SELECTIONS_ROW_LIST_H_
#define CROUPIER_STORAGE_SELECTIONS_ROW_LIST_H_

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace croupier {

// Rows of one partition, in ascending order. A draw with replacement, or a
// balance, may repeat some.
using RowList = std::vector<uint32_t>;

// Encodes the rows as a run, a bitmap or a plain list, whichever is shortest.
// Equal lists give equal bytes.
std::string EncodeRows(std::span<const uint32_t> rows);

// Fails with DATA_LOSS unless `stored` is sound and its rows are below `limit`.
absl::StatusOr<RowList> DecodeRows(std::string_view stored, int64_t limit);

}  // namespace croupier

#endif  // CROUPIER_STORAGE_SELECTIONS_ROW_LIST_H_
