#ifndef CROUPIER_ENGINE_READ_AHEAD_H_
#define CROUPIER_ENGINE_READ_AHEAD_H_

#include <cstdint>
#include <vector>

#include "engine/partition_cache.h"
#include "engine/share.h"
#include "order/epoch_order.h"

namespace croupier {

// Has the cache read the next window while a stream deals this one. The reads
// keep pace with the stream, so the disk sees no bursts and a slow stream holds
// no memory early.
class ReadAhead {
 public:
  // The stream needs no position from `end` on. If `end` is past the epoch's
  // end, the next epoch's first window is read ahead too. `share` must outlive
  // this object.
  ReadAhead(PartitionCache& cache, SourceView view, const Share& share,
            int64_t end)
      : cache_(cache), view_(std::move(view)), share_(share), end_(end) {}

  // Notes that the stream has reached `position`, which is in `window`, and
  // starts the reads that are due. They may take up to `room` bytes.
  void Advance(const EpochOrder& order, const Window& window, int64_t position,
               int64_t room);

 private:
  PartitionCache& cache_;
  const SourceView view_;
  const Share& share_;
  const int64_t end_;

  int64_t window_ = -1;
  // The partitions of the window after `window_`, as far as there is room for
  // them.
  std::vector<int64_t> next_;
  size_t requested_ = 0;
};

}  // namespace croupier

#endif  // CROUPIER_ENGINE_READ_AHEAD_H_
