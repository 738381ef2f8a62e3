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
                   const Share& share, bool pooled, const Cursor& start)
    : cache_(cache),
      usage_(usage),
      view_(std::move(view)),
      share_(share),
      pooled_(pooled),
      mean_bytes_(view_.source->MeanSampleBytes(*view_.columns)),
      order_(Fingerprint::Of(start.OrderName()).Then(share.id())) {}

void Excerpts::Enter(const Window& window) {
  const int64_t partitions = std::ssize(window.partitions());
  claim_.reset();
  window_bytes_ = (window.end() - window.begin()) * mean_bytes_ +
                  partitions * PartitionCache::Overhead(view_);
  const PartitionedSource& source = *view_.source;
  int64_t view_bytes = source.Bytes(*view_.columns) +
                       source.partitions() * PartitionCache::Overhead(view_);
  if (!share_.whole()) {
    const int64_t own = std::ranges::count_if(
        window.partitions(),
        [&](int64_t partition) { return share_.Has(partition); });
    window_bytes_ = window_bytes_ / partitions * own;
    // A source may have too many partitions to count its share for each window.
    view_bytes = partitions == source.partitions()
                     ? window_bytes_
                     : std::max(window_bytes_, view_bytes / share_.members());
  }
  claim_ = usage_.Enter(order_.Then(window_), window_bytes_, view_, view_bytes);
}

bool Excerpts::Advance(const Window& window, int64_t position) {
  const int64_t samples = window.end() - window.begin();
  const int64_t partitions = std::ssize(window.partitions());
  // A partition of one sample is used only once, so excerpts would save
  // nothing. An excerpt has a row for each position, and so no buckets.
  if (view_.source->computed() || samples == partitions ||
      view_.columns->schema().buckets())
    return false;
  if (std::exchange(window_, window.index()) != window.index()) Enter(window);
  total_ = usage_.Renew(*claim_);
  if (position >= begin_ && position < end_) return true;
  const int64_t room = cache_.partition_budget();
  if (total_.bytes <= room) return false;
  // Outside a pool, a lone window is known to fit.
  if (pooled_ ? total_.bytes <= std::min(window_bytes_, cache_.share_budget())
              : total_.windows == 1)
    return false;

  // The number of excerpts is a power of two, so that ranks which see slightly
  // different totals still cut the window alike. The extra quarter is for
  // excerpts that are being made or left.
  const auto parts = static_cast<int64_t>(
      std::bit_ceil<uint64_t>(CeilDiv(total_.bytes + total_.bytes / 4, room)));
  const int64_t size = std::min(CeilDiv(samples, parts),
                                CeilDiv(kMaxPartitionBytes, mean_bytes_));
  begin_ = position - (position - window.begin()) % size;
  end_ = std::min(begin_ + size, window.end());
  if (share_.whole()) return true;
  offsets_ = usage_.derived().Shared<std::vector<uint32_t>>(
      Name().Then(static_cast<int64_t>(view_.source->id())).Hex(), [&] {
        std::vector<uint32_t> offsets;
        ForEachSample(window, [&](Place /*place*/, uint32_t offset) {
          offsets.push_back(offset);
        });
        return offsets;
      });
  return true;
}

int64_t Excerpts::spare_bytes() const {
  const int64_t spare = cache_.partition_budget() - total_.bytes;
  if (total_.bytes <= window_bytes_) return spare;
  return static_cast<int64_t>(absl::int128(spare) * window_bytes_ /
                              total_.bytes);
}

std::vector<Place> Excerpts::Pick(const Window& window,
                                  std::span<const int64_t> positions,
                                  std::vector<PartitionCache::Need>& needs) {
  std::vector<Place> places;
  for (int64_t position : positions) {
    if (position < begin_ || position >= end_) break;
    places.push_back({0, static_cast<uint32_t>(position - begin_)});
  }
  // Making the excerpt takes memory for one partition, for the moves, and for
  // the values, which count twice if any column is variable.
  const int64_t cost =
      PartitionCache::Cost(view_, window.partitions().front()) +
      Rows() * (mean_bytes_ * (view_.columns->variable() ? 2 : 1) +
                int64_t{sizeof(ExcerptBuilder::Move)});
  needs.push_back({&view_, 0, cost, Name(), [&] { return Make(window); }});
  if (!offsets_) return places;
  needs.push_back({.view = &view_, .elsewhere = true});
  for (Place& place : places) {
    const auto row = std::ranges::lower_bound(*offsets_, place.row);
    place = row != offsets_->end() && *row == place.row
                ? Place{0, static_cast<uint32_t>(row - offsets_->begin())}
                : Place{1, 0};
  }
  return places;
}

void Excerpts::ForEachSample(
    const Window& window, absl::FunctionRef<void(Place, uint32_t)> take) const {
  std::vector<bool> own;
  for (const int64_t partition : window.partitions())
    own.push_back(share_.Has(partition));
  for (int64_t at = begin_; at < end_; at += kLocatedAtOnce) {
    std::vector<int64_t> positions(std::min(kLocatedAtOnce, end_ - at));
    std::iota(positions.begin(), positions.end(), at);
    std::vector<Place> places(positions.size());
    window.Locate(positions, places.data());
    auto offset = static_cast<uint32_t>(at - begin_);
    for (const Place place : places) {
      if (own[place.slot]) take(place, offset);
      ++offset;
    }
  }
}

absl::StatusOr<std::shared_ptr<const Partition>> Excerpts::Make(
    const Window& window) {
  std::vector<std::vector<ExcerptBuilder::Move>> moves(
      window.partitions().size());
  uint32_t to = 0;
  ForEachSample(window, [&](Place place, uint32_t /*offset*/) {
    moves[place.slot].push_back({place.row, to++});
  });
  ExcerptBuilder builder(*view_.columns, Rows());
  for (size_t slot = 0; slot < moves.size(); ++slot) {
    if (moves[slot].empty()) continue;
    CROUPIER_ASSIGN_OR_RETURN(const auto partition,
                              cache_.Read(view_, window.partitions()[slot]));
    builder.Take(*partition, moves[slot]);
  }
  return std::move(builder).Finish();
}

}  // namespace croupier
