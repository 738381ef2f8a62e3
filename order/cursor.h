// A place in a source's order, and the string that stands for it.

#ifndef CROUPIER_ORDER_CURSOR_H_
#define CROUPIER_ORDER_CURSOR_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "base/fingerprint.h"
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

  // Returns a string of letters, digits, '-' and '_' that starts with a letter.
  std::string Encode() const;

  // Returns a string that is the same for all cursors into one epoch's order.
  std::string OrderName() const {
    return Cursor{identity, length, shuffle, epoch}.Encode();
  }

  // Fails with INVALID_ARGUMENT if the text is damaged, and with UNIMPLEMENTED
  // if the cursor needs a later release.
  static absl::StatusOr<Cursor> Decode(std::string_view text);

  friend bool operator==(const Cursor&, const Cursor&) = default;
};

}  // namespace croupier

#endif  // CROUPIER_ORDER_CURSOR_H_
