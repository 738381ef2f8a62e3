// The order of one epoch: which sample stands at each position, and the
// reverse.

#ifndef CROUPIER_ORDER_EPOCH_ORDER_H_
#define CROUPIER_ORDER_EPOCH_ORDER_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "order/layout.h"
#include "order/permutation.h"
#include "order/recut.h"
#include "order/shuffle.h"

namespace croupier {

// A sample, as an index into a list of partitions and a row of that partition.
struct Place {
  uint32_t slot;
  uint32_t row;
};

// A set of partitions whose samples are shuffled together, and so fill a run of
// consecutive positions.
class Window {
 public:
  int64_t index() const { return index_; }
  int64_t begin() const { return begin_; }
  int64_t end() const { return begin_ + starts_.back(); }
  bool Contains(int64_t position) const {
    return position >= begin() && position < end();
  }
  std::span<const int64_t> partitions() const { return partitions_; }

  // Writes a place for each position, with slots that index partitions(). The
  // positions must lie in this window, and are overwritten.
  void Locate(std::span<int64_t> positions, Place* places) const;

  int64_t PositionOf(Place place) const;

 private:
  friend class EpochOrder;
  Window() = default;
  // Builds the lookup tables that Locate uses. `uniform_size` is
  // Layout::uniform_size().
  void Index(int64_t uniform_size);

  int64_t index_ = 0;
  int64_t begin_ = 0;
  std::vector<int64_t> partitions_;
  // The offset at which each partition starts when they are laid end to end,
  // followed by the total number of samples.
  std::vector<int64_t> starts_;
  // hints_[i >> hint_shift_] is the slot of sample i, or a slot shortly before
  // it.
  std::vector<uint32_t> hints_;
  int hint_shift_ = 0;
  // If partitions hold 2^hint_shift_ samples, no hints are needed. One
  // partition may still be `gap_` samples short, and that one ends at
  // `gap_at_`.
  int64_t gap_at_ = 0;
  int64_t gap_ = 0;
  std::optional<Permutation> permutation_;
};

// Cuts an epoch into windows, and maps samples to their positions. Thread-safe.
// A uniform layout takes constant time and space; a varied layout takes one
// pass over its partitions and stores a number for each window.
class EpochOrder {
 public:
  // Fails if the window setting is below 1, or if a window would hold more than
  // kMaxWindow partitions.
  static absl::Status Check(const Layout& layout, const Shuffle& shuffle,
                            const Recut& cut = {});

  // Requires a layout that is not empty and passes Check. With a cut, the order
  // has only the positions from begin() on, and numbers its windows from there.
  EpochOrder(Layout layout, const Shuffle& shuffle, int64_t epoch,
             const Recut& cut = {});

  int64_t begin() const { return Begin(0); }

  // Returns the cut with which an order of any other window setting has dealt
  // the same samples before `position` as this one.
  Recut CutAt(int64_t position) const;

  const Layout& layout() const { return layout_; }
  // With shuffle off, each partition is a window.
  int64_t windows() const { return windows_; }
  int64_t WindowOf(int64_t position) const;
  std::vector<int64_t> PartitionsOf(int64_t window) const;
  // Returns the partitions of the window after `window`. The last window is
  // followed by the next epoch's first.
  std::vector<int64_t> PartitionsAfter(int64_t window) const;
  Window MakeWindow(int64_t window) const;
  // Like MakeWindow, but the callers that hold one window at the same time
  // share it.
  std::shared_ptr<const Window> SharedWindow(int64_t window) const;

  // Returns the position of a sample, where `sample` counts in order of ingest.
  int64_t PositionOf(int64_t sample) const { return PositionsOf(sample, 1)[0]; }
  // Returns the positions of `count` consecutive samples of one partition, or
  // none if they lie before begin().
  std::vector<int64_t> PositionsOf(int64_t sample, int64_t count) const;

 private:
  int64_t FirstTurn(int64_t window) const;
  std::vector<int64_t> PartitionsOfTurns(int64_t first, int64_t end) const;
  int64_t TurnOf(int64_t partition) const;
  int64_t Begin(int64_t window) const;

  Layout layout_;
  Shuffle shuffle_;
  int64_t epoch_;
  Recut cut_;
  // This is 1 if the cut has a window that had begun, and otherwise 0.
  int64_t begun_;
  int64_t windows_;
  std::optional<Permutation> partition_order_;
  // The turn of the last partition, the only short one of a uniform layout.
  int64_t last_turn_;
  // Begin() of each window, for a shuffled and varied layout.
  std::vector<int64_t> begins_;

  mutable absl::Mutex mutex_;
  mutable std::vector<std::pair<int64_t, std::weak_ptr<const Window>>> in_use_
      ABSL_GUARDED_BY(mutex_);
};

}  // namespace croupier

#endif  // CROUPIER_ORDER_EPOCH_ORDER_H_
