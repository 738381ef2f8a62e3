// Functions that copy chosen rows of partitions into a sink.

#ifndef CROUPIER_ENGINE_GATHER_H_
#define CROUPIER_ENGINE_GATHER_H_

#include <cstdint>
#include <memory>
#include <span>

#include "engine/sink.h"
#include "order/epoch_order.h"
#include "samples/partition.h"

namespace croupier {

// From this size on, referring to a value is cheaper than copying it.
inline constexpr int64_t kBorrowBytes = int64_t{32} * 1024;

// The part of a source's order that a partition belongs to.
struct Origin {
  int32_t part = 0;
  // See SourceOrder::Part::labels.
  std::span<const int64_t> labels;
};

// Some samples that are in memory.
struct Rows {
  // Each partition has a chunk for each of these columns. A chunk of weights
  // with no values means that every weight is 1, and a chunk with no null flags
  // has no nulls.
  const ColumnSet& columns;
  std::span<const std::shared_ptr<const Partition>> partitions;
  // The samples, in order. Their slots index `partitions`.
  std::span<const Place> places;
  // There is an origin for each partition. The span may be empty unless the
  // columns include sources.
  std::span<const Origin> origins;
};

struct Gathered {
  // The size of all that the sink has been given.
  int64_t bytes = 0;
  // Whether the sink keeps a partition alive.
  bool borrowed = false;
  // Whether the sample has further pieces.
  bool more = false;
};

// Puts the samples into `sink`. With `may_borrow`, it offers the sink values of
// kBorrowBytes or more to keep where they lie.
Gathered Gather(const Rows& rows, bool may_borrow, Sink& sink);

// Puts a piece of the only sample of `rows` into `sink`: up to `max_bytes` of
// its fields' values, laid end to end, from `offset` on. The piece at offset 0
// has the other buffers too.
Gathered GatherPiece(const Rows& rows, int64_t offset, int64_t max_bytes,
                     bool may_borrow, Sink& sink);

// Returns the bytes that each sample gains in a sink, beyond its stored
// columns.
inline int64_t UnstoredBytes(const ColumnSet& columns) {
  return columns.schema().sources() ? sizeof(int32_t) : 0;
}

// Returns how many leading samples fit in `max_bytes`, but at least one.
int64_t CountFitting(const Rows& rows, int64_t max_bytes);

}  // namespace croupier

#endif  // CROUPIER_ENGINE_GATHER_H_
