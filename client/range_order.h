// The order of a range dataset that no server holds. It and its cursors are
// those of a dataset made by `croupier ingest --range`.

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
  // What a cursor of so many keys holds.
  static Fingerprint Identity(int64_t length);

  // FAILED_PRECONDITION if the deal's cursor is of another source.
  static absl::StatusOr<RangeOrder> Make(const Deal& deal);

  // The rank's keys in up to `steps` steps from `first`, end to end.
  std::vector<int64_t> Keys(int64_t first, int64_t steps);

 private:
  RangeOrder(const Deal& deal, Walker walker)
      : deal_(deal), walker_(std::move(walker)) {}

  Deal deal_;
  Walker walker_;
};

}  // namespace croupier

#endif  // CROUPIER_CLIENT_RANGE_ORDER_H_
