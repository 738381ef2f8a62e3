#ifndef CROUPIER_ENGINE_STREAM_PLAN_H_
#define CROUPIER_ENGINE_STREAM_PLAN_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/partition_cache.h"
#include "engine/share.h"
#include "order/deal.h"
#include "sources/source_order.h"

namespace croupier {

// A server's place in the pool that a stream's client has chosen.
struct Membership {
  uint64_t own = 0;
  // The ids of all the members, with `own` among them.
  std::vector<uint64_t> members;
  // How many members the pool has when none is away.
  int64_t full_size = 1;
};

// Everything that a stream will send follows from its plan.
struct StreamPlan {
  std::shared_ptr<const Source> source;
  std::shared_ptr<const ColumnSet> columns;
  Deal deal;
  // The number of this worker's batches to send.
  int64_t batches;
  SourceOrder order;
  // For each of the order's parts, the columns to read of it.
  std::shared_ptr<const std::vector<SourceView>> views;
  // For each part, whether it is read by row, with no window in memory.
  std::vector<bool> by_row;
  // If this is set, the stream has only this server's samples of each batch.
  std::optional<Membership> pool;
  // For each part, the partitions that the stream sends samples of.
  std::shared_ptr<const std::vector<Share>> shares;
};

// Plans a stream of `source` from the deal's start. For `first_epoch`, see
// Source::Order. It refuses a stream whose batches or windows are too large, so
// that a job cannot fail for that later. `orders` must outlive the plan.
absl::StatusOr<StreamPlan> PlanStream(
    const PartitionCache& cache, OrderCache& orders,
    std::shared_ptr<const Source> source,
    std::shared_ptr<const ColumnSet> columns, const Deal& deal, int64_t batches,
    int64_t first_epoch = 0, std::optional<Membership> pool = std::nullopt);

}  // namespace croupier

#endif  // CROUPIER_ENGINE_STREAM_PLAN_H_
