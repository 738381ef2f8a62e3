// Checks that refuse a stream when it opens, if it could not be served.

#ifndef CROUPIER_ENGINE_ADMISSION_H_
#define CROUPIER_ENGINE_ADMISSION_H_

#include <cstdint>
#include <span>

#include "absl/status/status.h"
#include "engine/partition_cache.h"
#include "order/layout.h"
#include "order/shuffle.h"

namespace croupier {

// Fails with RESOURCE_EXHAUSTED if a batch of `bytes` is over the limit.
absl::Status CheckBatchBytes(int64_t bytes);

// Describes the windows of one part of a source. At any time a stream deals
// from one window of each part.
struct Windows {
  SourceView view;
  Layout layout;
  Shuffle shuffle;
};

// Fails with RESOURCE_EXHAUSTED, naming the flags that would fix it, unless one
// window of each part always fits in the cache at the same time. The answer is
// the same for every seed and epoch, so that a job cannot fail later.
// In a pool of several `servers`, it is the mean share that must fit.
absl::Status CheckWindowsFit(const PartitionCache& cache, const Source& source,
                             std::span<const Windows> parts, int64_t servers);

// Returns the bytes that so many servers with such a cache have for windows.
int64_t WindowRoom(const PartitionCache& cache, int64_t servers);

}  // namespace croupier

#endif  // CROUPIER_ENGINE_ADMISSION_H_
