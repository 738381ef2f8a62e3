#ifndef CROUPIER_ENGINE_READ_AHEAD_H_
#define CROUPIER_ENGINE_READ_AHEAD_H_

#include <cstdint>
#include <vector>

#include "engine/partition_cache.h"
#include "order/epoch_order.h"

namespace croupier {

// Has the cache read the next window while a stream deals this one. The reads
// keep pace with the stream, so the disk sees no bursts and a slow stream holds
// no memory early.
class ReadAhead {
 public:
  // The stream needs no position from `end` on. One past the epoch's end has
  // the next epoch's first window read too.
  ReadAhead(PartitionCache& cache, SourceView view, int64_t end)
      : cache_(cache), view_(std::move(view)), end_(end) {}

  // The stream has got to `position`, which is in `window`. It may use `room`.
  void Advance(const EpochOrder& order, const Window& window, int64_t position,
               int64_t room);

 private:
  PartitionCache& cache_;
  const SourceView view_;
  const int64_t end_;

  int64_t window_ = -1;
  // The partitions of the window after it that there is room for.
  std::vector<int64_t> next_;
  size_t requested_ = 0;
};

}  // namespace croupier

#endif  // CROUPIER_ENGINE_READ_AHEAD_H_
