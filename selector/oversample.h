// Balances classes by repeating the samples of the rare ones.

#ifndef CROUPIER_SELECTOR_OVERSAMPLE_H_
#define CROUPIER_SELECTOR_OVERSAMPLE_H_

#include <cstdint>
#include <optional>

#include "selector/draw.h"

namespace croupier {

// Returns how many samples each class is to have. A class of n samples has a
// share in proportion to n^(1 / temperature), where the temperature is from 1
// to infinity. The numbers add up to `size`. With no size, the commonest class
// keeps its own number, and so no class shrinks.
Counts ClassSizes(const Counts& counts, std::optional<int64_t> size,
                  double temperature, uint64_t seed);

// Draws those sizes from classes that have `counts` samples. Within a class,
// the samples' numbers of copies differ by at most 1.
Draw DrawRepeating(By by, const Counts& counts, const Counts& sizes);

}  // namespace croupier

#endif  // CROUPIER_SELECTOR_OVERSAMPLE_H_
