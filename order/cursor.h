// A place in a source's order, and the string that stands for it.

#ifndef CROUPIER_ORDER_CURSOR_H_
#define CROUPIER_ORDER_CURSOR_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "base/fingerprint.h"
#include "order/change.h"
#include "order/shuffle.h"

namespace croupier {

// A cursor holds no topology, so all ranks share one cursor and a job of any
// world size can resume from it.
struct Cursor {
  // The identity that the source had when it held `length` samples.
  Fingerprint identity;
  int64_t length = 0;
  Shuffle shuffle;

  // The next step to take.
  int64_t epoch = 0;
  int64_t position = 0;
  int64_t step = 0;
  int64_t global_step = 0;

  Change change;

  // Returns the first position that the cursor's epoch can be dealt from. It is
  // 0 unless the change takes effect in this epoch.
  int64_t first_position() const {
    return change && change->epoch == epoch ? change->position : 0;
  }

  // Returns the position that `position` repeats if it is padding, and
  // otherwise `position` itself.
  int64_t Wrap(int64_t position) const {
    if (position < length) return position;
    const int64_t first = first_position();
    return first + (position - length) % (length - first);
  }

  // Fails with FAILED_PRECONDITION if the cursor lies before its change, where
  // the order is no longer known.
  absl::Status CheckNotBeforeChange() const;

  // Returns a string of letters, digits, '-' and '_' that starts with a letter.
  std::string Encode() const;

  // Returns a string that is the same for all cursors into one epoch's order.
  std::string OrderName() const {
    return Cursor{change ? identity.Then(change.id()) : identity, length,
                  shuffle, epoch}
        .Encode();
  }

  // Fails with INVALID_ARGUMENT if the text is damaged, and with UNIMPLEMENTED
  // if the cursor needs a later release.
  static absl::StatusOr<Cursor> Decode(std::string_view text);

  friend bool operator==(const Cursor&, const Cursor&) = default;
};

}  // namespace croupier

#endif  // CROUPIER_ORDER_CURSOR_H_
