#ifndef CROUPIER_SELECTOR_FOLLOW_H_
#define CROUPIER_SELECTOR_FOLLOW_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "absl/status/statusor.h"
#include "order/cursor.h"
#include "storage/store.h"

namespace croupier {

// OUT_OF_RANGE, with the payload kNotYet, until the trigger has fired.
absl::Status CheckFired(const Pipeline& pipeline, int64_t trigger);

// The selection that a trigger has made. NOT_FOUND once it has expired.
absl::StatusOr<std::shared_ptr<const PartitionedSource>> FindSelection(
    const Store& store, const Pipeline& pipeline, int64_t trigger);

// For a stream of a pipeline, whose epoch e is the selection of trigger e /
// epochs: that selection. `start` gets its identity and length, and moves past
// the epochs of empty ones. This depends on nothing but the triggers, so all
// ranks agree; but `from_oldest` starts at whichever is the oldest by then.
absl::StatusOr<std::shared_ptr<const PartitionedSource>> Follow(
    const Store& store, const Pipeline& pipeline, bool from_cursor,
    bool from_oldest, Cursor& start);

}  // namespace croupier

#endif  // CROUPIER_SELECTOR_FOLLOW_H_
