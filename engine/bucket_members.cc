#include "engine/bucket_members.h"

#include <algorithm>
#include <span>
#include <utility>

namespace croupier {
namespace {

EntryRun RowsOf(const Located& buckets, Place bucket) {
  const PartitionCache::Need& need = buckets.needs[bucket.slot];
  const std::span<const uint32_t> ends =
      need.view->source->BucketEnds(need.partition);
  const int64_t first = bucket.row == 0 ? 0 : ends[bucket.row - 1];
  return {first, ends[bucket.row] - first};
}

}  // namespace

std::vector<int64_t> BucketSizes(const Located& buckets) {
  std::vector<int64_t> sizes;
  sizes.reserve(buckets.places.size());
  for (const Place bucket : buckets.places)
    sizes.push_back(RowsOf(buckets, bucket).count);
  return sizes;
}

Located MembersOf(Located buckets, int64_t skipped, int64_t most) {
  std::vector<Place> members;
  for (const Place bucket : buckets.places) {
    const auto [first, count] = RowsOf(buckets, bucket);
    for (int64_t i = skipped; i < count && std::ssize(members) < most; ++i)
      members.push_back({bucket.slot, static_cast<uint32_t>(first + i)});
    skipped = std::max<int64_t>(skipped - count, 0);
  }
  buckets.places = std::move(members);
  KeepWithin(INT64_MAX, buckets);
  return buckets;
}

}  // namespace croupier
