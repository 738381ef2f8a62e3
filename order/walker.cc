#include "order/walker.h"

#include <algorithm>
#include <array>
#include <limits>

namespace croupier {
namespace {

constexpr uint32_t kUnused = std::numeric_limits<uint32_t>::max();
// Positions are handled this many at a time, so that they stay in the
// first-level cache through every stage.
constexpr size_t kStretch = 512;

// Returns how many of the leading positions lie in the window, up to kStretch.
size_t Leading(const Window& window, std::span<const int64_t> positions) {
  positions = positions.first(std::min(kStretch, positions.size()));
  // Unlike the search below, this check has no branch, and so compiles to
  // vector instructions.
  const int64_t first = window.begin();
  const int64_t last = window.end() - 1;
  int64_t signs = 0;
  for (int64_t at : positions) signs |= (at - first) | (last - at);
  if (signs >= 0) return positions.size();
  return std::ranges::find_if_not(
             positions, [&](int64_t at) { return window.Contains(at); }) -
         positions.begin();
}

}  // namespace

const Window& Walker::WindowAt(int64_t position) {
  if (!window_ || !window_->Contains(position)) {
    window_ = order_->SharedWindow(order_->WindowOf(position));
    renumbered_.assign(window_->partitions().size(), kUnused);
  }
  return *window_;
}

void Walker::Pick(std::span<int64_t> positions, Picks& picks) {
  picks.partitions.clear();
  picks.places.clear();
  picks.places.reserve(positions.size());
  std::array<Place, kStretch> places;
  std::vector<uint32_t> used;
  while (!positions.empty()) {
    const Window& window = WindowAt(positions.front());
    while (const size_t count = Leading(window, positions)) {
      window.Locate(positions.first(count), places.data());
      for (Place& place : std::span(places).first(count)) {
        uint32_t& slot = renumbered_[place.slot];
        if (slot == kUnused) [[unlikely]] {
          slot = picks.partitions.size();
          picks.partitions.push_back(window.partitions()[place.slot]);
          used.push_back(place.slot);
        }
        place.slot = slot;
      }
      picks.places.insert(picks.places.end(), places.begin(),
                          places.begin() + count);
      positions = positions.subspan(count);
    }
    for (uint32_t slot : used) renumbered_[slot] = kUnused;
    used.clear();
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
