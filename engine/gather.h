#ifndef CROUPIER_ENGINE_GATHER_H_
#define CROUPIER_ENGINE_GATHER_H_

#include <cstdint>
#include <memory>
#include <span>

#include "order/epoch_order.h"
#include "proto/samples.pb.h"
#include "samples/partition.h"

namespace croupier {

using Partitions = std::span<const std::shared_ptr<const Partition>>;

// From this size on, referring to a value is cheaper than copying it.
inline constexpr int64_t kShareBytes = int64_t{32} * 1024;

// Fills `out` with the samples at `places`, whose slots index `partitions`.
// With `may_share`, large values are not copied but keep their partition alive.
// Returns whether any does.
bool Gather(const ColumnSet& columns, Partitions partitions,
            std::span<const Place> places, bool may_share, v1::Samples& out);

// How many leading samples fit in `max_bytes`; at least one.
int64_t CountFitting(const ColumnSet& columns, Partitions partitions,
                     std::span<const Place> places, int64_t max_bytes);

}  // namespace croupier

#endif  // CROUPIER_ENGINE_GATHER_H_
