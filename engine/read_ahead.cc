#include "engine/read_ahead.h"

#include <algorithm>
#include <cmath>

namespace croupier {
namespace {

// All of the next window has been requested once the stream is this far through
// the current one.
constexpr double kDoneBy = 0.75;

}  // namespace

void ReadAhead::Advance(const EpochOrder& order, const Window& window,
                        int64_t position, int64_t room) {
  // An order of one window has the same partitions in the next epoch.
  if (window.end() >= end_ || order.windows() == 1 || view_.source->computed())
    return;
  if (window.index() != window_) {
    window_ = window.index();
    requested_ = 0;
    next_.clear();
    int64_t beside = cache_.partition_budget();
    for (int64_t partition : window.partitions()) {
      if (share_.Has(partition))
        beside -= PartitionCache::Cost(view_, partition);
    }
    room = std::min(room, beside);
    for (int64_t partition : order.PartitionsAfter(window_)) {
      if (!share_.Has(partition)) continue;
      room -= PartitionCache::Cost(view_, partition);
      if (room >= 0) next_.push_back(partition);
    }
  }
  const double progress = static_cast<double>(position + 1 - window.begin()) /
                          static_cast<double>(window.end() - window.begin());
  const auto due = static_cast<size_t>(std::ceil(
      std::min(1.0, progress / kDoneBy) * static_cast<double>(next_.size())));
  if (due <= requested_) return;
  cache_.ReadAhead(view_,
                   std::span(next_).subspan(requested_, due - requested_));
  requested_ = due;
}

}  // namespace croupier
