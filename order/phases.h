// A mixture's weights as whole numbers.

#ifndef CROUPIER_ORDER_PHASES_H_
#define CROUPIER_ORDER_PHASES_H_

#include <cstdint>
#include <span>
#include <vector>

namespace croupier {

// The positions from `from` up to the next phase go to the sources in
// proportion to `shares`, whose sum is from 1 to 2^62.
struct Phase {
  int64_t from = 0;
  std::vector<uint64_t> shares;
};

// A phase as the user gives it. The weights add up to 1.
struct Weighting {
  int64_t from = 0;
  std::vector<double> weights;
  // What they added up to as they were given, or 0 if that is not known.
  double total = 0;
};

// Converts weights to whole shares. The weightings must start at position 0 and
// ascend, staying below `samples`. If there are several, each phase gives every
// source a whole number of samples, and at the end of each phase every source's
// total is within 1 of its exact share.
std::vector<Phase> MakePhases(std::span<const Weighting> weightings,
                              int64_t samples);

}  // namespace croupier

#endif  // CROUPIER_ORDER_PHASES_H_
