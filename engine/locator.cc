#include "engine/locator.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "base/limits.h"

namespace croupier {
namespace {

// A frame has to end wherever any part's excerpt ends. So if there are several
// parts, a window smaller than this is always read whole.
constexpr int64_t kLeastExcerptedBytes = 256 * kKiB;

// Each row that is read by itself is an entry of the cache.
constexpr size_t kMostRowsInFrame = 4096;

PartitionCache::Need Elsewhere(const SourceView& view, int64_t partition) {
  return {.view = &view, .partition = partition, .elsewhere = true};
}

}  // namespace

Locator::Locator(PartitionCache& cache, WindowUsage& usage,
                 const StreamPlan& plan, int64_t end)
    : cache_(cache),
      usage_(usage),
      plan_(plan),
      end_(end),
      lanes_(plan.views->size()) {}

Located Locator::Locate(std::vector<int64_t> positions, bool read_ahead,
                        const Helpers& helpers) {
  helpers_ = helpers;
  Located located;
  if (positions.empty()) return located;
  auto locate = [&](int part, std::span<int64_t> numbers) {
    std::vector<Place> places =
        LocateDraws(part, numbers, read_ahead, located.needs);
    located.origins.resize(located.needs.size(),
                           {part, plan_.order.parts()[part].labels});
    return places;
  };
  // A lone part's draws are the positions, so there is nothing to sort.
  if (lanes_.size() == 1) {
    located.places = locate(0, positions);
    return located;
  }
  // The lists keep their memory from frame to frame, once for each thread.
  thread_local std::vector<Draws> draws;
  draws.resize(lanes_.size());
  plan_.order.interleave().Sort(positions, draws);
  located.places.resize(positions.size());
  size_t count = positions.size();
  for (int part = 0; part < std::ssize(draws); ++part) {
    auto& [indices, numbers] = draws[part];
    if (numbers.empty()) continue;
    const auto first_slot = static_cast<uint32_t>(located.needs.size());
    const std::vector<Place> places = locate(part, numbers);
    for (size_t i = 0; i < places.size(); ++i)
      located.places[indices[i]] = {first_slot + places[i].slot, places[i].row};
    if (places.size() < indices.size())
      count = std::min<size_t>(count, indices[places.size()]);
  }
  if (count < positions.size()) {
    located.places.resize(count);
    KeepWithin(INT64_MAX, located);
  }
  return located;
}

Locator::Lane& Locator::LaneAt(int part, int64_t draw) {
  std::optional<Lane>& lane = lanes_[part];
  const SourceOrder::Pass pass = plan_.order.PassOf(part, draw);
  if (lane && lane->pass.first_draw == pass.first_draw) return *lane;
  return lane.emplace(Lane{pass, Walker(plan_.order.OrderOf(part, pass))});
}

std::vector<Place> Locator::LocateDraws(
    int part, std::span<int64_t> draws, bool read_ahead,
    std::vector<PartitionCache::Need>& needs) {
  if (plan_.by_row[part]) return LocateRows(part, draws, needs);
  Lane& lane = LaneAt(part, draws[0]);
  if (Advance(part, lane, draws[0] - lane.pass.first_draw, read_ahead)) {
    for (int64_t& draw : draws) draw -= lane.pass.first_draw;
    return lane.reading->excerpts.Pick(lane.walker.WindowAt(draws[0]), draws,
                                       needs);
  }
  Picks picks;
  PickInPass(part, draws, picks);
  // A small part may come round many times in one frame. Its passes share their
  // slots, or each would count against the cache again.
  absl::flat_hash_map<int64_t, uint32_t> slots;
  for (Picks more; picks.places.size() < draws.size();) {
    if (slots.empty()) {
      for (uint32_t slot = 0; slot < picks.partitions.size(); ++slot)
        slots.emplace(picks.partitions[slot], slot);
    }
    PickInPass(part, draws.subspan(picks.places.size()), more);
    for (int64_t& partition : more.partitions) {
      const auto [slot, added] =
          slots.emplace(partition, picks.partitions.size());
      if (added) picks.partitions.push_back(partition);
      partition = slot->second;
    }
    for (const auto [slot, row] : more.places)
      picks.places.push_back(
          {static_cast<uint32_t>(more.partitions[slot]), row});
  }
  const SourceView& view = (*plan_.views)[part];
  const Share& share = (*plan_.shares)[part];
  for (const int64_t partition : picks.partitions)
    needs.push_back(share.Has(partition)
                        ? PartitionCache::NeedOf(view, partition)
                        : Elsewhere(view, partition));
  return std::move(picks.places);
}

std::vector<Place> Locator::LocateRows(
    int part, std::span<int64_t> draws,
    std::vector<PartitionCache::Need>& needs) {
  Picks picks;
  PickInPass(part, draws.first(std::min(draws.size(), kMostRowsInFrame)),
             picks);
  const SourceView& view = (*plan_.views)[part];
  for (uint32_t i = 0; i < picks.places.size(); ++i) {
    const auto [slot, row] = std::exchange(picks.places[i], {i, 0});
    const int64_t partition = picks.partitions[slot];
    needs.push_back((*plan_.shares)[part].Has(partition)
                        ? cache_.NeedOfRow(view, partition, row)
                        : Elsewhere(view, partition));
  }
  return std::move(picks.places);
}

void Locator::ReadRowsAhead(std::span<const int64_t> positions) {
  std::vector<Draws> draws(lanes_.size());
  plan_.order.interleave().Sort(positions, draws);
  for (int part = 0; part < std::ssize(draws); ++part) {
    if (!plan_.by_row[part] || draws[part].numbers.empty()) continue;
    std::vector<PartitionCache::Need> needs;
    LocateRows(part, draws[part].numbers, needs);
    std::erase_if(needs, [](const auto& need) { return need.elsewhere; });
    cache_.ReadAhead(needs);
  }
}

bool Locator::Advance(int part, Lane& lane, int64_t position, bool read_ahead) {
  const SourceView& view = (*plan_.views)[part];
  const Window& window = lane.walker.WindowAt(position);
  if (lanes_.size() > 1 &&
      window.end() - window.begin() <
          kLeastExcerptedBytes / view.source->MeanSampleBytes(*view.columns))
    return false;
  if (!lane.reading) {
    const int64_t end = end_ == INT64_MAX
                            ? end_
                            : plan_.order.interleave().CountBefore(part, end_) -
                                  lane.pass.first_draw;
    const Share& share = (*plan_.shares)[part];
    lane.reading = std::make_unique<WindowReading>(
        Excerpts(cache_, usage_, view, share, plan_.pool.has_value(),
                 plan_.order.NameOf(part, lane.pass)),
        ReadAhead(cache_, view, share, end));
  }
  if (lane.reading->excerpts.Advance(window, position)) return true;
  if (read_ahead)
    lane.reading->read_ahead.Advance(lane.walker.order(), window, position,
                                     lane.reading->excerpts.spare_bytes());
  return false;
}

void Locator::PickInPass(int part, std::span<int64_t> draws, Picks& picks) {
  Lane& lane = LaneAt(part, draws[0]);
  const int64_t first = lane.pass.first_draw;
  const int64_t end = first + lane.walker.order().layout().samples();
  // If the whole epoch lies in this pass, there is no need to search for the
  // first draw outside it.
  if (first > 0 || end < plan_.order.interleave().Count(part)) {
    draws = {draws.begin(), std::ranges::find_if(draws, [&](int64_t draw) {
               return draw < first || draw >= end;
             })};
  }
  if (first != 0) {
    for (int64_t& draw : draws) draw -= first;
  }
  lane.walker.Pick(draws, picks, helpers_);
}

}  // namespace croupier
