#ifndef CROUPIER_ENGINE_EXCERPTS_H_
#define CROUPIER_ENGINE_EXCERPTS_H_

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "engine/partition_cache.h"
#include "engine/share.h"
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
//
// In a pool, only the server's share of a window counts and is kept. A share
// that outgrows the cache, as when other members are away, is read in excerpts.
class Excerpts {
 public:
  // `share` must outlive this object.
  Excerpts(PartitionCache& cache, WindowUsage& usage, SourceView view,
           const Share& share, bool pooled, const Cursor& start);

  // Notes that the stream's next frame starts at `position`. Returns whether
  // that frame must come from an excerpt.
  bool Advance(const Window& window, int64_t position);

  // Returns how many bytes this stream may use to read ahead, beside all the
  // windows in use.
  int64_t spare_bytes() const;

  // Adds the current excerpt to `needs`, and returns the places of the leading
  // `positions` that lie in it, with slots that count from that need. Call it
  // only after Advance has returned true. The need refers to `window`.
  std::vector<Place> Pick(const Window& window,
                          std::span<const int64_t> positions,
                          std::vector<PartitionCache::Need>& needs);

 private:
  void Enter(const Window& window);
  // Calls `take` for each sample of the share in the current excerpt, in order,
  // with its place in the window and its offset from `begin_`.
  void ForEachSample(const Window& window,
                     absl::FunctionRef<void(Place, uint32_t)> take) const;
  Fingerprint Name() const { return order_.Then(begin_).Then(end_); }
  int64_t Rows() const {
    return offsets_ ? std::ssize(*offsets_) : end_ - begin_;
  }
  absl::StatusOr<std::shared_ptr<const Partition>> Make(const Window& window);

  PartitionCache& cache_;
  WindowUsage& usage_;
  const SourceView view_;
  const Share& share_;
  const bool pooled_;
  const int64_t mean_bytes_;
  // This fingerprint identifies the epoch's order and the share.
  const Fingerprint order_;

  int64_t window_ = -1;
  std::shared_ptr<WindowUsage::Claim> claim_;
  int64_t window_bytes_ = 0;
  WindowUsage::Total total_;
  // The current excerpt has the positions [begin_, end_).
  int64_t begin_ = 0;
  int64_t end_ = 0;
  // Unless the share is whole, this has the offset from `begin_` of each of the
  // excerpt's rows.
  std::shared_ptr<const std::vector<uint32_t>> offsets_;
};

}  // namespace croupier

#endif  // CROUPIER_ENGINE_EXCERPTS_H_
