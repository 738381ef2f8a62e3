#include "engine/framer.h"

#include <algorithm>
#include <utility>

#include "base/limits.h"
#include "base/status.h"

namespace croupier {

int64_t MeanFrameBytes(const Source& source, const ColumnSet& columns) {
  return source.MeanSampleBytes(columns) + UnstoredBytes(columns);
}

void KeepWithin(int64_t budget, Located& located) {
  Located kept;
  std::vector<uint32_t> slots(located.needs.size(), UINT32_MAX);
  for (const auto [slot, row] : located.places) {
    if (slots[slot] == UINT32_MAX) {
      budget -= located.needs[slot].cost;
      if (budget < 0 && !kept.places.empty()) break;
      slots[slot] = kept.needs.size();
      kept.needs.push_back(std::move(located.needs[slot]));
      kept.origins.push_back(located.origins[slot]);
    }
    kept.places.push_back({slots[slot], row});
  }
  located = std::move(kept);
}

Framer::Framer(PartitionCache& cache, const Source& source,
               std::shared_ptr<const ColumnSet> columns)
    : cache_(cache),
      columns_(std::move(columns)),
      mean_bytes_(MeanFrameBytes(source, *columns_)) {}

int64_t Framer::TargetBytes(const Sink& sink) const {
  if (sink.room() > 0) return sink.room();
  return std::clamp((cache_.frame_budget() - cache_.stats().frame_bytes) / 32,
                    kLeastFrameBytes, kMaxPieceBytes);
}

int64_t Framer::Capacity(const Sink& sink, int64_t unit) const {
  if (piece_offset_ > 0) return 1;
  const int64_t most =
      sink.room() > 0 ? std::clamp(unit, kMostFrameSamples, kMostUnitSamples)
                      : kMostFrameSamples;
  return std::clamp<int64_t>(TargetBytes(sink) / mean_bytes_, 1, most);
}

absl::StatusOr<Filled> Framer::Fill(Located located, int64_t unit, Sink& sink) {
  return FillWith(std::move(located), sink, [unit](int64_t count) {
    return count >= unit ? count - count % unit : count;
  });
}

absl::StatusOr<Filled> Framer::FillShare(Located located, int64_t unit,
                                         Sink& sink,
                                         std::vector<uint32_t>& indices) {
  const int64_t offered = std::ssize(located.places);
  indices.clear();
  for (uint32_t index = 0; index < offered; ++index) {
    const Place place = located.places[index];
    if (located.needs[place.slot].elsewhere) continue;
    located.places[indices.size()] = place;
    indices.push_back(index);
  }
  located.places.resize(indices.size());
  KeepWithin(INT64_MAX, located);
  // Returns what a frame covers if it has no more than `count` samples.
  const auto covered = [&](int64_t count) {
    const int64_t reach =
        count < std::ssize(indices) ? indices[count] : offered;
    return unit > 0 && reach >= unit ? reach - reach % unit : reach;
  };
  CROUPIER_ASSIGN_OR_RETURN(
      Filled filled,
      FillWith(std::move(located), sink, [&](int64_t count) -> int64_t {
        const int64_t taken =
            std::ranges::lower_bound(indices, covered(count)) - indices.begin();
        // A lone sample may go in pieces, and those must be of the first unit.
        return taken == 1 && indices[0] >= unit ? 0 : taken;
      }));
  filled.covered = covered(filled.finished);
  indices.resize(filled.started);
  return filled;
}

absl::StatusOr<Filled> Framer::FillWith(
    Located located, Sink& sink, absl::FunctionRef<int64_t(int64_t)> shorten) {
  if (located.places.empty()) return Filled();
  int64_t cost = 0;
  for (const PartitionCache::Need& need : located.needs) cost += need.cost;
  if (cost > cache_.partition_budget()) {
    cache_.Measure(located.needs);
    KeepWithin(cache_.partition_budget(), located);
  }
  CROUPIER_ASSIGN_OR_RETURN(PartitionCache::Pinned pinned,
                            cache_.Pin(located.needs));

  int64_t pinned_bytes = 0;
  for (size_t slot = 0; slot < located.needs.size(); ++slot) {
    auto& partition = pinned.partitions[slot];
    pinned_bytes += partition->bytes;
    for (const auto& watch : partition->watches)
      CROUPIER_RETURN_IF_ERROR(watch->CheckSince(opened_));
    // If a part has no weights and other parts do, its samples get the weight
    // 1.
    if (columns_->schema().weights() &&
        !located.needs[slot].view->columns->schema().weights())
      partition = WithWeights(*partition, *columns_, {});
  }
  // A frame that borrows from partitions may outlive their stay in the cache,
  // so it is charged for the whole of them.
  const bool charged = sink.room() == 0;
  const bool may_borrow =
      charged &&
      cache_.stats().frame_bytes + pinned_bytes <= cache_.frame_budget() / 2;

  Rows rows = {*columns_, pinned.partitions, located.places, located.origins};
  const int64_t target = TargetBytes(sink);
  const int64_t count =
      piece_offset_ > 0 ? 1 : shorten(CountFitting(rows, target));
  if (count == 0) return Filled();
  rows.places = rows.places.first(count);
  const Gathered gathered =
      count > 1 ? Gather(rows, may_borrow, sink)
                : GatherPiece(rows, piece_offset_, target, may_borrow, sink);
  Filled filled = {.started = piece_offset_ > 0 ? 0 : count,
                   .finished = gathered.more ? 0 : count,
                   .bytes = gathered.bytes,
                   .covered = gathered.more ? 0 : count};
  if (charged) {
    filled.charge =
        cache_.ChargeFrame(gathered.borrowed ? pinned_bytes : gathered.bytes);
  }
  piece_offset_ = gathered.more ? piece_offset_ + target : 0;
  return filled;
}

}  // namespace croupier
