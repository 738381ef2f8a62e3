#ifndef CROUPIER_SELECTOR_INSPECT_DISTRIBUTION_H_
#define CROUPIER_SELECTOR_INSPECT_DISTRIBUTION_H_

#include <cstdint>
#include <vector>

#include "proto/curator.pb.h"

namespace croupier {

// The most different values of a column that are counted exactly.
inline constexpr int64_t kMaxCountedValues = int64_t{1} << 16;
// How many of a column's commonest values are listed.
inline constexpr int64_t kCommonValues = 10;

// A number, and how often it occurs. A long double holds every 64-bit integer.
struct CountedNumber {
  long double value = 0;
  int64_t count = 0;
};

// Adds the quantiles and the histogram to a distribution that has its count.
// `numbers` is ascending and not empty, and has all the numbers or a sample of
// them. `least` and `most` are the extremes of all the numbers.
void AddSpread(const std::vector<CountedNumber>& numbers, long double least,
               long double most, bool integers, v1::Distribution& distribution);

// Scales a count within a sample of `sampled` numbers up to all `total`.
int64_t ScaleCount(int64_t count, int64_t sampled, int64_t total);

}  // namespace croupier

#endif  // CROUPIER_SELECTOR_INSPECT_DISTRIBUTION_H_
