#include "order/walker.h"

#include <algorithm>
#include <limits>

namespace croupier {
namespace {

constexpr uint32_t kUnused = std::numeric_limits<uint32_t>::max();

}  // namespace

const Window& Walker::WindowAt(int64_t position) {
  if (!window_ || !window_->Contains(position)) {
    window_ = order_->MakeWindow(order_->WindowOf(position));
    renumbered_.assign(window_->partitions().size(), kUnused);
  }
  return *window_;
}

void Walker::Pick(std::span<int64_t> positions, Picks& picks) {
  picks.partitions.clear();
  picks.places.resize(positions.size());
  Place* places = picks.places.data();
  std::vector<uint32_t> used;
  while (!positions.empty()) {
    const Window& window = WindowAt(positions.front());
    const size_t count =
        std::ranges::find_if_not(
            positions, [&](int64_t at) { return window.Contains(at); }) -
        positions.begin();
    window.Locate(positions.first(count), places);
    for (Place& place : std::span(places, count)) {
      uint32_t& slot = renumbered_[place.slot];
      if (slot == kUnused) {
        slot = picks.partitions.size();
        picks.partitions.push_back(window.partitions()[place.slot]);
        used.push_back(place.slot);
      }
      place.slot = slot;
    }
    for (uint32_t slot : used) renumbered_[slot] = kUnused;
    used.clear();
    places += count;
    positions = positions.subspan(count);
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
