#include "engine/locator.h"

#include <algorithm>
#include <utility>

#include "base/limits.h"
#include "base/status.h"
#include "samples/schema.h"

namespace croupier {
namespace {

// The end of each excerpt ends a frame, so a smaller window is read whole.
constexpr int64_t kLeastExcerptedBytes = 256 * kKiB;

// With a chunk for the weights that it lacks, which Gather takes for ones.
std::shared_ptr<const Partition> WithUnitWeights(const Partition& partition,
                                                 const ColumnSet& columns) {
  auto weighted = std::make_shared<Partition>(partition);
  const auto column =
      std::ranges::find(columns.specs(), ColumnSpec::kWeights, &ColumnSpec::id);
  weighted->chunks.emplace(weighted->chunks.begin() +
                           (column - columns.specs().begin()));
  return weighted;
}

}  // namespace

std::vector<DatasetView> PartViews(const DatasetView& view) {
  const v1::Schema& wanted = view.columns->schema();
  std::vector<DatasetView> views;
  for (const auto& source : view.dataset->mixture->sources) {
    std::vector<int> fields;
    for (const v1::Field& field : wanted.fields())
      fields.push_back(FindField(source->schema, field.name()).value_or(0));
    views.push_back(
        {source, std::make_shared<const ColumnSet>(
                     source->schema, HasLabels(wanted), wanted.timestamps(),
                     wanted.weights(), fields)});
  }
  return views;
}

Mixer::Mixer(PartitionCache& cache, Demand& demand, DatasetView view,
             std::shared_ptr<const MixOrder> order)
    : cache_(cache),
      demand_(demand),
      view_(std::move(view)),
      order_(std::move(order)),
      views_(PartViews(view_)),
      lanes_(views_.size()),
      draws_(views_.size()) {}

absl::StatusOr<int64_t> Mixer::Fill(Framer& framer,
                                    std::span<const int64_t> positions,
                                    int64_t unit, bool read_ahead,
                                    v1::Samples& out,
                                    PartitionCache::Hold& charge) {
  order_->interleave().Sort(positions, draws_);
  needs_.clear();
  places_.resize(count_ = positions.size());
  for (int source = 0; source < std::ssize(draws_); ++source) {
    if (!draws_[source].numbers.empty() && !PickFromExcerpt(source, read_ahead))
      Pick(source);
  }
  FitToCache();
  CROUPIER_ASSIGN_OR_RETURN(PartitionCache::Pinned pinned, cache_.Pin(needs_));
  for (size_t slot = 0;
       view_.columns->schema().weights() && slot < needs_.size(); ++slot) {
    if (!needs_[slot].view->columns->schema().weights())
      pinned.partitions[slot] =
          WithUnitWeights(*pinned.partitions[slot], *view_.columns);
  }
  const int64_t count =
      framer.Fill(pinned, std::span(places_).first(count_), unit, out, charge);
  AddSources(out);
  return count;
}

Mixer::Lane& Mixer::LaneAt(int source, int64_t draw) {
  std::optional<Lane>& lane = lanes_[source];
  const MixOrder::Pass pass = order_->PassOf(source, draw);
  if (lane && lane->pass.first_draw == pass.first_draw) return *lane;
  return lane.emplace(Lane{pass, Walker(order_->OrderOf(source, pass))});
}

bool Mixer::PickFromExcerpt(int source, bool read_ahead) {
  auto& [indices, numbers] = draws_[source];
  const DatasetView& view = views_[source];
  auto& [pass, walker, excerpts, ahead] = LaneAt(source, numbers[0]);
  const int64_t first = numbers[0] - pass.first_draw;
  const Window& window = walker.WindowAt(first);
  if (window.end() - window.begin() <
      kLeastExcerptedBytes / MeanSampleBytes(view))
    return false;
  if (!excerpts || !ahead) {
    excerpts.emplace(cache_, demand_, view, order_->NameOf(source, pass));
    ahead.emplace(cache_, view, walker.order().layout().samples());
  }
  if (!excerpts->Advance(window, first)) {
    if (read_ahead)
      ahead->Advance(walker.order(), window, first, excerpts->spare_bytes());
    return false;
  }
  for (int64_t& number : numbers) number -= pass.first_draw;
  std::vector<Place> places;
  needs_.push_back(excerpts->Pick(window, numbers, places));
  for (size_t i = 0; i < places.size(); ++i)
    places_[indices[i]] = {static_cast<uint32_t>(needs_.size() - 1),
                           places[i].row};
  if (places.size() < indices.size())
    count_ = std::min<size_t>(count_, indices[places.size()]);
  return true;
}

void Mixer::Pick(int source) {
  auto& [indices, numbers] = draws_[source];
  const DatasetView& view = views_[source];
  const int64_t samples = order_->parts()[source].layout.samples();
  // A small source may come round many times in one frame.
  absl::flat_hash_map<int64_t, uint32_t> slots;
  Picks picks;
  for (size_t at = 0; at < numbers.size(); at += picks.places.size()) {
    Lane& lane = LaneAt(source, numbers[at]);
    const int64_t first = lane.pass.first_draw;
    size_t end = at;
    while (end < numbers.size() && numbers[end] >= first &&
           numbers[end] - first < samples)
      numbers[end++] -= first;
    lane.walker.Pick(std::span(numbers).subspan(at, end - at), picks);
    for (int64_t& partition : picks.partitions) {
      const auto [slot, added] = slots.emplace(partition, needs_.size());
      if (added)
        needs_.push_back(
            {&view, partition, PartitionCache::Cost(view, partition)});
      partition = slot->second;
    }
    for (size_t i = 0; i < picks.places.size(); ++i) {
      const Place place = picks.places[i];
      places_[indices[at + i]] = {
          static_cast<uint32_t>(picks.partitions[place.slot]), place.row};
    }
  }
}

// The frame ends before the first partition that would not fit the cache.
void Mixer::FitToCache() {
  int64_t bytes = 0;
  for (const PartitionCache::Need& need : needs_) bytes += need.cost;
  if (bytes <= cache_.partition_budget() && count_ == places_.size()) return;
  std::vector<PartitionCache::Need> kept;
  std::vector<uint32_t> slots(needs_.size(), UINT32_MAX);
  bytes = 0;
  for (size_t i = 0; i < count_; ++i) {
    const uint32_t slot = places_[i].slot;
    if (slots[slot] == UINT32_MAX) {
      bytes += needs_[slot].cost;
      if (i > 0 && bytes > cache_.partition_budget()) {
        count_ = i;
        break;
      }
      slots[slot] = kept.size();
      kept.push_back(needs_[slot]);
    }
    places_[i].slot = slots[slot];
  }
  needs_ = std::move(kept);
}

void Mixer::AddSources(v1::Samples& out) const {
  const auto count = static_cast<int>(out.count());
  out.mutable_sources()->Resize(count, 0);
  int32_t* sources = out.mutable_sources()->mutable_data();
  for (int source = 0; source < std::ssize(draws_); ++source) {
    const std::vector<int64_t>& labels = view_.dataset->mixture->labels[source];
    const bool renumbered = !labels.empty() && !out.labels().empty();
    for (const uint32_t index : draws_[source].indices) {
      const auto at = static_cast<int>(index);
      if (at >= count) break;
      sources[at] = source;
      if (renumbered) out.set_labels(at, labels[out.labels(at)]);
    }
  }
}

}  // namespace croupier
