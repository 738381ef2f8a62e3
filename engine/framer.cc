#include "engine/framer.h"

#include <algorithm>
#include <string>
#include <utility>

#include "base/limits.h"
#include "base/status.h"
#include "engine/gather.h"
#include "samples/pieces.h"

namespace croupier {
namespace {

constexpr int64_t kLeastFrameBytes = 16 * kKiB;
constexpr int64_t kMostFrameSamples = 128 * kKiB;

}  // namespace

int64_t MeanSampleBytes(const DatasetView& view) {
  const Dataset& dataset = *view.dataset;
  return std::max(
      view.columns->fixed_bytes(),
      dataset.Bytes(*view.columns) / std::max<int64_t>(dataset.samples, 1));
}

Framer::Framer(PartitionCache& cache, DatasetView view)
    : cache_(cache),
      view_(std::move(view)),
      mean_bytes_(MeanSampleBytes(view_)) {}

int64_t Framer::TargetBytes() const {
  return std::clamp((cache_.frame_budget() - cache_.stats().frame_bytes) / 32,
                    kLeastFrameBytes, kMaxPieceBytes);
}

int64_t Framer::Capacity() const {
  if (piece_offset_ > 0) return 1;
  return std::clamp<int64_t>(TargetBytes() / mean_bytes_, 1, kMostFrameSamples);
}

absl::StatusOr<int64_t> Framer::Fill(const Picks& picks, int64_t unit,
                                     v1::Samples& out,
                                     PartitionCache::Hold& charge) {
  std::span<const Place> places = picks.places;
  if (places.empty()) {
    Gather(*view_.columns, {}, {}, false, out);
    return 0;
  }

  // The frame ends before the first partition that would not fit the cache.
  size_t slots = 0;
  int64_t pinned_bytes = 0;
  for (; slots < picks.partitions.size(); ++slots) {
    const int64_t cost = PartitionCache::Cost(view_, picks.partitions[slots]);
    if (slots > 0 && pinned_bytes + cost > cache_.partition_budget()) {
      places = {places.begin(), std::ranges::find(places, slots, &Place::slot)};
      break;
    }
    pinned_bytes += cost;
  }
  CROUPIER_ASSIGN_OR_RETURN(
      const PartitionCache::Pinned pinned,
      cache_.Pin(view_, std::span(picks.partitions).first(slots)));
  return Fill(pinned, places, unit, out, charge);
}

int64_t Framer::Fill(const PartitionCache::Pinned& pinned,
                     std::span<const Place> places, int64_t unit,
                     v1::Samples& out, PartitionCache::Hold& charge) {
  const ColumnSet& columns = *view_.columns;
  const int64_t target = TargetBytes();
  int64_t count = CountFitting(columns, pinned.partitions, places, target);
  if (count >= unit) count -= count % unit;
  if (piece_offset_ > 0) count = 1;

  // A frame that shares partitions may outlive their stay in the cache, so it
  // is charged for the whole of them.
  int64_t pinned_bytes = 0;
  for (const auto& partition : pinned.partitions)
    pinned_bytes += partition->bytes;
  const bool may_share =
      cache_.stats().frame_bytes + pinned_bytes <= cache_.frame_budget() / 2;
  const bool shared = Gather(columns, pinned.partitions, places.first(count),
                             may_share || count == 1, out);
  if (count == 1) {
    out = CutPiece(out, target, piece_offset_);
    if (!out.more()) piece_offset_ = 0;
    for (v1::Column& column : *out.mutable_fields()) {
      if (shared && !may_share) {
        column.set_values(absl::Cord(std::string(column.values())));
      }
    }
  }
  charge = cache_.ChargeFrame(shared && may_share ? pinned_bytes
                                                  : PayloadBytes(out));
  return out.more() ? 0 : count;
}

}  // namespace croupier
