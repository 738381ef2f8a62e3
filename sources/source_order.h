#ifndef CROUPIER_SOURCES_SOURCE_ORDER_H_
#define CROUPIER_SOURCES_SOURCE_ORDER_H_

#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "absl/numeric/int128.h"
#include "absl/status/statusor.h"
#include "base/fingerprint.h"
#include "order/cursor.h"
#include "order/epoch_order.h"
#include "order/interleave.h"
#include "sources/order_cache.h"

namespace croupier {

class PartitionedSource;

// The order of one epoch of any source. An interleave says which part's turn
// each position is. The turns of one part are its "draws". Counted over all
// epochs, they go through one shuffled "pass" over the part's samples after
// another.
//
// A mixture has a part for each of its sources. Any other source is its own
// only part, and an epoch of it lies within one pass. Thread-safe. The order is
// a stored format: see docs/reference/format.md.
class SourceOrder {
 public:
  struct Part {
    std::shared_ptr<const PartitionedSource> source;
    // The samples that a pass goes through.
    Layout layout;
    Shuffle shuffle;
    // Streams whose parts agree in this, the layout and the shuffle share their
    // work.
    Fingerprint identity;
    // The number of draws before this epoch.
    absl::int128 earlier_draws = 0;
    // The number that each of the part's labels has in a batch. It is empty if
    // they keep their numbers, and lives as long as the source of this order.
    std::span<const int64_t> labels;
    // The pass in which the window setting has changed, and how.
    int64_t cut_pass = 0;
    Recut cut;
  };

  struct Pass {
    int64_t number = 0;
    // The pass's first draw, counted from this epoch's start. It is negative if
    // the pass began in an earlier epoch.
    int64_t first_draw = 0;
  };

  // Fails if a part's window is too large. `orders` outlives the result.
  static absl::StatusOr<SourceOrder> Make(
      OrderCache& orders, std::shared_ptr<const Interleave> interleave,
      std::shared_ptr<const std::vector<Part>> parts);

  const Interleave& interleave() const { return *interleave_; }
  const std::shared_ptr<const Interleave>& shared_interleave() const {
    return interleave_;
  }
  const std::vector<Part>& parts() const { return *parts_; }

  Pass PassOf(int part, int64_t draw) const;
  Recut CutOf(int part, const Pass& pass) const;
  // Returns a name that is equal for all the streams that are in a pass.
  Cursor NameOf(int part, const Pass& pass) const;
  // Returns the shuffle of a pass. Its position 0 is the pass's first draw.
  std::shared_ptr<const EpochOrder> OrderOf(int part, const Pass& pass) const;

  // Inverts the order. Returns the positions in [from, to) at which `count`
  // consecutive samples of one of the part's partitions stand, ascending. It
  // may leave out all but the first `most`.
  std::vector<int64_t> PositionsOf(int part, int64_t sample, int64_t count,
                                   int64_t from, int64_t to,
                                   int64_t most) const;

 private:
  SourceOrder(OrderCache& orders, std::shared_ptr<const Interleave> interleave,
              std::shared_ptr<const std::vector<Part>> parts)
      : orders_(&orders),
        interleave_(std::move(interleave)),
        parts_(std::move(parts)) {}

  OrderCache* orders_;
  std::shared_ptr<const Interleave> interleave_;
  std::shared_ptr<const std::vector<Part>> parts_;
};

}  // namespace croupier

#endif  // CROUPIER_SOURCES_SOURCE_ORDER_H_
