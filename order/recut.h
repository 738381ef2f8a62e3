#ifndef CROUPIER_ORDER_RECUT_H_
#define CROUPIER_ORDER_RECUT_H_

#include <cstdint>

namespace croupier {

// Says how an epoch's order goes on after its window setting has changed. A
// place in the shuffled list of partitions is a "turn". The default stands for
// an order that has never changed.
struct Recut {
  // The turns before `first_turn` have been dealt. Those from there up to
  // `end_turn`, if any, are the window that had begun. The new setting cuts the
  // rest into windows.
  int64_t first_turn = 0;
  int64_t end_turn = 0;
  // The number of windows before `first_turn`.
  int64_t index = 0;

  friend bool operator==(const Recut&, const Recut&) = default;
};

}  // namespace croupier

#endif  // CROUPIER_ORDER_RECUT_H_
