// Puts an annotation's values in place of its parent's, one column at a time.

#ifndef CROUPIER_STORAGE_ANNOTATIONS_OVERLAY_H_
#define CROUPIER_STORAGE_ANNOTATIONS_OVERLAY_H_

#include <cstdint>
#include <span>
#include <string_view>

#include "samples/partition.h"

namespace croupier {

// Returns the bytes of one row's value. The chunk must hold its values.
inline std::string_view ValueAt(const Chunk& chunk, const ColumnSpec& spec,
                                int64_t row) {
  return {chunk.values + chunk.Offset(spec, row),
          chunk.values + chunk.Offset(spec, row + 1)};
}

// The new values of some rows. Row `rows[i]` takes the value number `first + i`
// of `chunk`, and the rows ascend.
struct NewValues {
  Chunk chunk;
  int64_t first = 0;
  std::span<const uint32_t> rows;
};

// Adds to `out` a chunk of `size` rows, in memory of its own. A row with no new
// value keeps the one in `old`. If `old` is null, it gets a null, or 1 as a
// weight. `old` has null flags only if `old_nullable` is set.
void AppendOverlaid(const ColumnSpec& spec, int64_t size, const Chunk* old,
                    bool old_nullable, const NewValues& values, Partition& out);

}  // namespace croupier

#endif  // CROUPIER_STORAGE_ANNOTATIONS_OVERLAY_H_
