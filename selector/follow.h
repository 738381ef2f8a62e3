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

// Fails with OUT_OF_RANGE and the payload kNotYet until the trigger has fired.
absl::Status CheckFired(const Pipeline& pipeline, int64_t trigger);

// Returns the selection that a trigger has made. Fails with NOT_FOUND once it
// has expired.
absl::StatusOr<std::shared_ptr<const PartitionedSource>> FindSelection(
    const Store& store, const Pipeline& pipeline, int64_t trigger);

// Returns the selection that a stream of a pipeline reads at `start`. Epoch e
// reads the selection of trigger e / epochs. `start` moves past the epochs of
// empty selections, and gets the identity and length of the result. The result
// depends on nothing but the triggers, so all ranks agree. The exception is
// `from_oldest`, which starts at the oldest selection that is still kept at the
// time of the call.
absl::StatusOr<std::shared_ptr<const PartitionedSource>> Follow(
    const Store& store, const Pipeline& pipeline, bool from_cursor,
    bool from_oldest, Cursor& start);

}  // namespace croupier

#endif  // CROUPIER_SELECTOR_FOLLOW_H_
