#include "engine/excerpts.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

#include "absl/numeric/int128.h"
#include "base/bytes.h"
#include "base/limits.h"
#include "base/status.h"
#include "samples/excerpt.h"

namespace croupier {
namespace {

constexpr int64_t kLocatedAtOnce = 16 * kKiB;

}  // namespace

Excerpts::Excerpts(PartitionCache& cache, WindowUsage& usage, SourceView view,
                   const Cursor& start)
    : cache_(cache),
      usage_(usage),
      view_(std::move(view)),
      mean_bytes_(view_.source->MeanSampleBytes(*view_.columns)),
      order_(Fingerprint::Of(start.OrderName())) {}

bool Excerpts::Advance(const Window& window, int64_t position) {
  const int64_t samples = window.end() - window.begin();
  const int64_t partitions = std::ssize(window.partitions());
  // A partition of one sample is used only once, so excerpts would save
  // nothing. An excerpt has a row for each position, and so no buckets.
  if (view_.source->computed() || samples == partitions ||
      view_.columns->schema().buckets())
    return false;
  if (std::exchange(window_, window.index()) != window.index()) {
    claim_.reset();
    window_bytes_ =
        samples * mean_bytes_ + partitions * PartitionCache::Overhead(view_);
    claim_ = usage_.Enter(order_.Then(window_), window_bytes_, view_);
  }
  total_ = usage_.Renew(*claim_);
  if (position >= begin_ && position < end_) return true;
  const int64_t room = cache_.partition_budget();
  if (total_.bytes <= room || total_.windows == 1) return false;

  // The number of excerpts is a power of two, so that ranks which see slightly
  // different totals still cut the window alike. The extra quarter is for
  // excerpts that are being made or left.
  const auto parts = static_cast<int64_t>(
      std::bit_ceil<uint64_t>(CeilDiv(total_.bytes + total_.bytes / 4, room)));
  const int64_t size = std::min(CeilDiv(samples, parts),
                                CeilDiv(kMaxPartitionBytes, mean_bytes_));
  begin_ = position - (position - window.begin()) % size;
  end_ = std::min(begin_ + size, window.end());
  return true;
}

int64_t Excerpts::spare_bytes() const {
  const int64_t spare = cache_.partition_budget() - total_.bytes;
  if (total_.bytes <= window_bytes_) return spare;
  return static_cast<int64_t>(absl::int128(spare) * window_bytes_ /
                              total_.bytes);
}

PartitionCache::Need Excerpts::Pick(const Window& window,
                                    std::span<const int64_t> positions,
                                    std::vector<Place>& places) {
  for (int64_t position : positions) {
    if (position < begin_ || position >= end_) break;
    places.push_back({0, static_cast<uint32_t>(position - begin_)});
  }
  // Making the excerpt takes memory for one partition, for the moves, and for
  // the values, which count twice if any column is variable.
  const int64_t cost =
      PartitionCache::Cost(view_, window.partitions().front()) +
      (end_ - begin_) * (mean_bytes_ * (view_.columns->variable() ? 2 : 1) +
                         int64_t{sizeof(ExcerptBuilder::Move)});
  return {&view_, 0, cost, order_.Then(begin_).Then(end_),
          [&] { return Make(window); }};
}

absl::StatusOr<std::shared_ptr<const Partition>> Excerpts::Make(
    const Window& window) {
  std::vector<std::vector<ExcerptBuilder::Move>> moves(
      window.partitions().size());
  for (int64_t at = begin_; at < end_; at += kLocatedAtOnce) {
    std::vector<int64_t> positions(std::min(kLocatedAtOnce, end_ - at));
    std::iota(positions.begin(), positions.end(), at);
    std::vector<Place> places(positions.size());
    window.Locate(positions, places.data());
    auto to = static_cast<uint32_t>(at - begin_);
    for (const Place place : places)
      moves[place.slot].push_back({place.row, to++});
  }
  ExcerptBuilder builder(*view_.columns, end_ - begin_);
  for (size_t slot = 0; slot < moves.size(); ++slot) {
    if (moves[slot].empty()) continue;
    CROUPIER_ASSIGN_OR_RETURN(const auto partition,
                              cache_.Read(view_, window.partitions()[slot]));
    builder.Take(*partition, moves[slot]);
  }
  return std::move(builder).Finish();
}

}  // namespace croupier
