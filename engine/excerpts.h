#ifndef CROUPIER_ENGINE_EXCERPTS_H_
#define CROUPIER_ENGINE_EXCERPTS_H_

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "engine/partition_cache.h"
#include "engine/window_usage.h"
#include "order/cursor.h"
#include "order/epoch_order.h"

namespace croupier {

// Lets one stream read through a cache that cannot hold every job's window.
//
// Each frame draws on the whole window, so a window that does not stay in the
// cache would be read again for each frame. In its place the cache then holds
// an excerpt: the samples of the next n-th of the window's positions. That
// takes an n-th of the memory, and reads the window n times in all.
class Excerpts {
 public:
  Excerpts(PartitionCache& cache, WindowUsage& usage, SourceView view,
           const Cursor& start);

  // Notes that the stream's next frame starts at `position`. Returns whether
  // that frame must come from an excerpt.
  bool Advance(const Window& window, int64_t position);

  // Returns how many bytes this stream may use to read ahead, beside all the
  // windows in use.
  int64_t spare_bytes() const;

  // Returns a need for the current excerpt, and adds to `places` the leading
  // `positions` that lie in it. Call it only after Advance has returned true.
  // The result refers to `window`.
  PartitionCache::Need Pick(const Window& window,
                            std::span<const int64_t> positions,
                            std::vector<Place>& places);

 private:
  absl::StatusOr<std::shared_ptr<const Partition>> Make(const Window& window);

  PartitionCache& cache_;
  WindowUsage& usage_;
  const SourceView view_;
  const int64_t mean_bytes_;
  // This fingerprint identifies the epoch's order.
  const Fingerprint order_;

  int64_t window_ = -1;
  std::shared_ptr<WindowUsage::Claim> claim_;
  int64_t window_bytes_ = 0;
  WindowUsage::Total total_;
  // The current excerpt has the positions [begin_, end_).
  int64_t begin_ = 0;
  int64_t end_ = 0;
};

}  // namespace croupier

#endif  // CROUPIER_ENGINE_EXCERPTS_H_
