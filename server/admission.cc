#include "server/admission.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <vector>

#include "base/bytes.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"

namespace croupier {

absl::Status CheckBatchBytes(int64_t bytes) {
  if (bytes <= kMaxBatchBytes) return absl::OkStatus();
  return OverLimit("a batch would take ", FormatBytes(bytes),
                   ", and the limit is ", FormatBytes(kMaxBatchBytes),
                   ": lower the batch size");
}

absl::Status CheckWindowsFit(const PartitionCache& cache,
                             const DatasetView& view, const Layout& layout,
                             const Shuffle& shuffle) {
  if (view.dataset->schema.range()) return absl::OkStatus();
  const int64_t room = cache.partition_budget();
  const int64_t partitions = layout.partitions();
  const int64_t window =
      shuffle.enabled ? CeilDiv(partitions, CeilDiv(partitions, shuffle.window))
                      : 1;
  // The usual case needs no look at each partition.
  const int64_t overhead = PartitionCache::Overhead(view);
  if (room >= std::max(kMaxPartitionBytes + overhead,
                       window * (view.dataset->rule.max_bytes() + overhead))) {
    return absl::OkStatus();
  }

  // A partition of one sample is done with at once, so it alone must fit.
  int64_t largest = 0;
  std::vector<int64_t> costs;
  for (int64_t partition = 0; partition < partitions; ++partition) {
    const int64_t cost = PartitionCache::Cost(view, partition);
    largest = std::max(largest, cost);
    if (layout.Size(partition) > 1) costs.push_back(cost);
  }
  const auto end = costs.begin() + std::min(window, std::ssize(costs));
  std::ranges::nth_element(costs, end, std::greater());
  const int64_t needed = std::max(largest, std::reduce(costs.begin(), end));
  if (needed <= room) return absl::OkStatus();

  const int64_t budget_mib = CeilDiv(PartitionCache::BudgetFor(needed), kMiB);
  return OverLimit(
      "a window of ", view.dataset->Label(), " takes up to ",
      FormatBytes(needed), ", and the server's cache has ", FormatBytes(room),
      " for partitions: start the server with --cache ", budget_mib, "MiB",
      largest <= room
          ? absl::StrCat(", or stream with --window ", room / largest)
          : ", or ingest with a lower --partition-samples");
}

}  // namespace croupier
