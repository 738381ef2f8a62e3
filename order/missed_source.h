#ifndef CROUPIER_ORDER_MISSED_SOURCE_H_
#define CROUPIER_ORDER_MISSED_SOURCE_H_

#include <optional>

#include "order/deal.h"
#include "order/interleave.h"

namespace croupier {

// Regular turns can keep in step with the deal, and are the same in each epoch.
// Returns a source, among the interleave's `sources`, of which the deal's rank
// therefore gets none or next to none in a whole epoch, although its fair share
// is several draws. The time is bounded at any epoch length, so such a source
// may be overlooked if it is one among hundreds that are dealt fairly.
std::optional<int> FindMissedSource(const Interleave& interleave, int sources,
                                    const Deal& deal);

}  // namespace croupier

#endif  // CROUPIER_ORDER_MISSED_SOURCE_H_
