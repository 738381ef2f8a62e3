// The order of a job whose weights or sources have changed.

#ifndef CROUPIER_SOURCES_CHANGED_ORDER_H_
#define CROUPIER_SOURCES_CHANGED_ORDER_H_

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "order/change.h"
#include "sources/partitioned_source.h"

namespace croupier {

// Like Source::Order, but follows the cursor's change if it has one. The order
// then holds from Cursor::first_position() on. Fails if the cursor lies before
// its change, or if the change does not fit the source.
absl::StatusOr<SourceOrder> ChangedOrder(const Source& source,
                                         OrderCache& orders,
                                         const Cursor& start,
                                         int64_t first_epoch = 0);

// Fails unless the source's epochs go through one whole pass after another, so
// that a job's place in it is a count.
absl::Status CheckCountable(const Source& source);

// Returns the interleave that the shares of `sources` give an epoch. A change
// takes it up at its own position, and does not start it anew, so that frequent
// changes do not starve a small source.
Interleave InterleaveOf(const std::vector<Change::Source>& sources,
                        int64_t length);

// Returns where each of the order's parts stands at a position, without its
// weight and share.
absl::StatusOr<std::vector<Change::Source>> PlacesAt(const SourceOrder& order,
                                                     int64_t position);

// Has a source go on with another window, once it has finished the window that
// it is in. `layout` is the source's.
absl::Status Rewindow(Change::Source& place, const Layout& layout,
                      bool shuffled, int64_t window);

}  // namespace croupier

#endif  // CROUPIER_SOURCES_CHANGED_ORDER_H_
