#ifndef CROUPIER_ORDER_BUCKETS_H_
#define CROUPIER_ORDER_BUCKETS_H_

#include <cstdint>
#include <span>
#include <vector>

namespace croupier {

// One group of samples, sorted into buckets.
struct Buckets {
  // The samples' indices, longest first. Equal ones keep their order.
  std::vector<uint32_t> members;
  // Where each bucket ends in `members`.
  std::vector<uint32_t> ends;
  int64_t tokens = 0;
  // The sum of each bucket's count times its longest length.
  int64_t padded_tokens = 0;
};

// Gives each bucket as many samples as fit the budget if all are as long as its
// first. No length may be above the budget, and an empty sample counts as 1.
Buckets FormBuckets(std::span<const uint32_t> lengths, int64_t budget);

}  // namespace croupier

#endif  // CROUPIER_ORDER_BUCKETS_H_
