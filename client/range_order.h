// The order of a range dataset that no server holds. The order and its cursors
// are those of a dataset made by `croupier ingest --range`.

#ifndef CROUPIER_CLIENT_RANGE_ORDER_H_
#define CROUPIER_CLIENT_RANGE_ORDER_H_

#include <cstdint>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "base/fingerprint.h"
#include "order/deal.h"
#include "order/walker.h"

namespace croupier {

// Not thread-safe.
class RangeOrder {
 public:
  // Returns the identity that cursors hold for a range of `length` keys.
  static Fingerprint Identity(int64_t length);

  // Fails with FAILED_PRECONDITION if the deal's cursor belongs to another
  // source.
  static absl::StatusOr<RangeOrder> Make(const Deal& deal);

  // Returns the rank's keys in up to `steps` steps from `first`, end to end.
  std::vector<int64_t> Keys(int64_t first, int64_t steps);

 private:
  RangeOrder(const Deal& deal, Walker walker)
      : deal_(deal), walker_(std::move(walker)) {}

  Deal deal_;
  Walker walker_;
};

}  // namespace croupier

#endif  // CROUPIER_CLIENT_RANGE_ORDER_H_
