#ifndef CROUPIER_ORDER_SAMPLE_SEED_H_
#define CROUPIER_ORDER_SAMPLE_SEED_H_

#include <cstdint>

#include "order/permutation.h"

namespace croupier {

// Returns a seed for augmenting the sample at a position. The seed is never
// negative, and is the same at any topology. A resumed job relies on its exact
// value (docs/reference/format.md).
inline int64_t SampleSeed(uint64_t seed, uint64_t epoch, uint64_t position) {
  return static_cast<int64_t>(HashKey({3, seed, epoch, position}) >> 1);
}

// Returns the seed of a bucket's member number `index`, given the SampleSeed of
// the bucket's position.
inline int64_t MemberSeed(uint64_t bucket_seed, uint64_t index) {
  return static_cast<int64_t>(HashKey({9, bucket_seed, index}) >> 1);
}

}  // namespace croupier

#endif  // CROUPIER_ORDER_SAMPLE_SEED_H_
