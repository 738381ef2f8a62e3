#include "engine/admission.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <vector>

#include "base/bytes.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"

namespace croupier {
namespace {

int64_t MostPartitions(const Windows& windows) {
  const int64_t partitions = windows.layout.partitions();
  if (windows.view.source->computed()) return 0;
  if (!windows.shuffle.enabled) return 1;
  return CeilDiv(partitions, CeilDiv(partitions, windows.shuffle.window));
}

// Returns true if the windows fit in `room` even with partitions of the largest
// size. This settles the usual case without a look at each partition.
bool SurelyFit(std::span<const Windows> parts, int64_t room) {
  int64_t left = room;
  return std::ranges::all_of(parts, [&](const Windows& part) {
    if (part.view.source->computed()) return true;
    left -= MostPartitions(part) *
            (part.view.source->LargestLikelyBytes(*part.view.columns) +
             PartitionCache::Overhead(part.view));
    return left >= 0;
  });
}

}  // namespace

absl::Status CheckBatchBytes(int64_t bytes) {
  if (bytes <= kMaxBatchBytes) return absl::OkStatus();
  return OverLimit("a batch would take ", FormatBytes(bytes),
                   ", and the limit is ", FormatBytes(kMaxBatchBytes),
                   ": lower the batch size");
}

int64_t WindowRoom(const PartitionCache& cache, int64_t servers) {
  if (servers == 1) return cache.partition_budget();
  return std::min(cache.share_budget(), INT64_MAX / servers) * servers;
}

absl::Status CheckWindowsFit(const PartitionCache& cache, const Source& source,
                             std::span<const Windows> parts, int64_t servers) {
  const int64_t room = WindowRoom(cache, servers);
  if (SurelyFit(parts, cache.partition_budget())) return absl::OkStatus();

  // A partition of one sample is used only once, so it must fit by itself but
  // need not stay in the cache with the rest of its window.
  int64_t largest = 0;
  int64_t needed = 0;
  for (const Windows& part : parts) {
    if (part.view.source->computed()) continue;
    std::vector<int64_t> costs;
    for (int64_t partition = 0; partition < part.layout.partitions();
         ++partition) {
      const int64_t cost = PartitionCache::Cost(part.view, partition);
      largest = std::max(largest, cost);
      if (part.layout.Size(partition) > 1) costs.push_back(cost);
    }
    const auto end =
        costs.begin() + std::min(MostPartitions(part), std::ssize(costs));
    std::ranges::nth_element(costs, end, std::greater());
    needed += std::reduce(costs.begin(), end);
  }
  needed = std::max(needed, largest);
  const bool each_fits = largest <= cache.partition_budget();
  if (needed <= room && each_fits) return absl::OkStatus();

  const int64_t budget_mib = CeilDiv(
      PartitionCache::BudgetFor(std::max(CeilDiv(needed, servers), largest)),
      kMiB);
  // Each source of a mixture has at least one partition in the window.
  const int64_t window =
      each_fits ? room / largest - (std::ssize(parts) - 1) : 0;
  return OverLimit(
      "a window of ", source.DisplayName(), " takes up to ",
      FormatBytes(needed),
      servers == 1 ? ", and the server's cache has "
                   : absl::StrCat(", and the caches of the pool's ", servers,
                                  " servers have "),
      FormatBytes(room), " for partitions: start ",
      servers == 1 ? "the" : "each", " server with --cache ", budget_mib, "MiB",
      window > 0 ? absl::StrCat(", or stream with --window ", window)
                 : ", or ingest or link with a lower --partition-samples");
}

}  // namespace croupier
