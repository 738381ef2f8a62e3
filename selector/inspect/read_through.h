#ifndef CROUPIER_SELECTOR_INSPECT_READ_THROUGH_H_
#define CROUPIER_SELECTOR_INSPECT_READ_THROUGH_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "storage/catalog.h"

namespace croupier {

// Finds a source whose samples can be read from first to last. For a mixture or
// a pipeline, the error says what to name in its place.
absl::StatusOr<std::shared_ptr<const PartitionedSource>> FindReadable(
    const Catalog& catalog, std::string_view name);

// Passes each partition in order to `visit`, on the caller's thread, while
// other threads read ahead. Only the first `rows` rows of a partition are the
// source's. Fails with CANCELLED once `cancelled` returns true.
absl::Status ReadThrough(
    const PartitionedSource& source, const ColumnSet& columns,
    const std::function<bool()>& cancelled,
    absl::FunctionRef<absl::Status(const Partition&, int64_t rows)> visit);

// Returns whether a row's value is null.
inline bool IsNullAt(const Chunk& chunk, const ColumnSpec& spec, int64_t row) {
  return spec.nullable && chunk.nulls[row] != 0;
}

// Returns the memory of the values of the rows [first, end). The chunk must
// have no writer.
inline std::string_view ValuesOfRows(const Chunk& chunk, const ColumnSpec& spec,
                                     int64_t first, int64_t end) {
  return {chunk.values + chunk.Offset(spec, first),
          chunk.values + chunk.Offset(spec, end)};
}

}  // namespace croupier

#endif  // CROUPIER_SELECTOR_INSPECT_READ_THROUGH_H_
