#include "order/buckets.h"

#include <algorithm>
#include <functional>
#include <numeric>

namespace croupier {

Buckets FormBuckets(std::span<const uint32_t> lengths, int64_t budget) {
  Buckets buckets = {.members = std::vector<uint32_t>(lengths.size())};
  std::iota(buckets.members.begin(), buckets.members.end(), 0);
  std::ranges::stable_sort(buckets.members, std::greater(),
                           [&](uint32_t member) { return lengths[member]; });
  buckets.tokens = std::accumulate(lengths.begin(), lengths.end(), int64_t{0});
  for (int64_t first = 0; first < std::ssize(lengths);) {
    const int64_t longest = lengths[buckets.members[first]];
    const int64_t count = std::min(budget / std::max<int64_t>(longest, 1),
                                   std::ssize(lengths) - first);
    buckets.padded_tokens += count * longest;
    first += count;
    buckets.ends.push_back(first);
  }
  return buckets;
}

}  // namespace croupier
