// Draws in proportion to scores, in a few passes and in bounded memory.

#ifndef CROUPIER_SELECTOR_PROPORTIONAL_H_
#define CROUPIER_SELECTOR_PROPORTIONAL_H_

#include <cstdint>

#include "absl/status/status.h"
#include "selector/scan.h"
#include "storage/selections/selection_writer.h"

namespace croupier {

// Takes `size` of the candidates. Without replacement, it takes all those whose
// score is above 0 if they are fewer. Each sample's weight is scaled so that a
// weighted mean over the selection is an unbiased estimate of that over the
// candidates.
absl::Status TakeInProportion(const Candidates& candidates, int64_t size,
                              bool replacement, uint64_t seed,
                              SelectionWriter& writer);

}  // namespace croupier

#endif  // CROUPIER_SELECTOR_PROPORTIONAL_H_
