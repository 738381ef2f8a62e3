#include "order/walker.h"

#include <algorithm>
#include <limits>

namespace croupier {
namespace {

constexpr uint32_t kUnused = std::numeric_limits<uint32_t>::max();
// Positions are handled this many at a time, so that they stay in the
// first-level cache through every stage.
constexpr size_t kStretch = 512;

// So many positions are worth handing to another thread.
constexpr int64_t kGrain = 8 * kStretch;

// Returns how many of the leading positions lie in the window.
size_t Leading(const Window& window, std::span<const int64_t> positions) {
  const int64_t first = window.begin();
  const int64_t last = window.end() - 1;
  size_t count = 0;
  // Unlike the search below, this check has no branch for each position, and so
  // compiles to vector instructions.
  for (; count + kStretch <= positions.size(); count += kStretch) {
    int64_t signs = 0;
    for (int64_t at : positions.subspan(count, kStretch))
      signs |= (at - first) | (last - at);
    if (signs < 0) break;
  }
  while (count < positions.size() && window.Contains(positions[count])) ++count;
  return count;
}

}  // namespace

const Window& Walker::WindowAt(int64_t position) {
  if (!window_ || !window_->Contains(position)) {
    window_ = order_->SharedWindow(order_->WindowOf(position));
    renumbered_.assign(window_->partitions().size(), kUnused);
  }
  return *window_;
}

void Walker::Pick(std::span<int64_t> positions, Picks& picks,
                  const Helpers& helpers) {
  picks.partitions.clear();
  picks.places.resize(positions.size());
  std::vector<uint32_t> used;
  for (std::span<Place> left = picks.places; !left.empty();) {
    const Window& window = WindowAt(positions.front());
    const std::span<Place> places = left.first(Leading(window, positions));
    helpers.ForEach(std::ssize(places), kGrain, [&](size_t at, size_t end) {
      for (; at < end; at += kStretch)
        window.Locate(positions.subspan(at, std::min(kStretch, end - at)),
                      &places[at]);
    });
    uint32_t* const renumbered = renumbered_.data();
    for (Place& place : places) {
      uint32_t& slot = renumbered[place.slot];
      if (slot == kUnused) [[unlikely]] {
        slot = picks.partitions.size();
        picks.partitions.push_back(window.partitions()[place.slot]);
        used.push_back(place.slot);
      }
      place.slot = slot;
    }
    for (uint32_t slot : used) renumbered[slot] = kUnused;
    used.clear();
    positions = positions.subspan(places.size());
    left = left.subspan(places.size());
  }
}

void Walker::ToSamples(std::span<int64_t> positions) {
  Picks picks;
  Pick(positions, picks);
  std::vector<int64_t>& starts = picks.partitions;
  for (int64_t& start : starts) start = order_->layout().Start(start);
  std::ranges::transform(picks.places, positions.begin(), [&](Place place) {
    return starts[place.slot] + place.row;
  });
}

}  // namespace croupier
