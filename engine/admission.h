// Refusing, when it opens, a stream that could not be served.

#ifndef CROUPIER_ENGINE_ADMISSION_H_
#define CROUPIER_ENGINE_ADMISSION_H_

#include <cstdint>
#include <span>

#include "absl/status/status.h"
#include "engine/partition_cache.h"
#include "order/layout.h"
#include "order/shuffle.h"

namespace croupier {

// RESOURCE_EXHAUSTED if a batch of that size passes the limit.
absl::Status CheckBatchBytes(int64_t bytes);

// A stream deals from one window of each of these at a time.
struct Windows {
  SourceView view;
  Layout layout;
  Shuffle shuffle;
};

// RESOURCE_EXHAUSTED, with the flags that would fix it, unless they always fit
// the cache together. The answer is the same for every seed and epoch, so that
// a job cannot fail later.
absl::Status CheckWindowsFit(const PartitionCache& cache, const Source& source,
                             std::span<const Windows> parts);

}  // namespace croupier

#endif  // CROUPIER_ENGINE_ADMISSION_H_
