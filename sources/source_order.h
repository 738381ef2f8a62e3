#ifndef CROUPIER_SOURCES_SOURCE_ORDER_H_
#define CROUPIER_SOURCES_SOURCE_ORDER_H_

#include <cstdint>
#include <memory>
#include <vector>

#include "order/cursor.h"
#include "order/interleave.h"
#include "sources/order_cache.h"

namespace croupier {

// One epoch of a mixture. The interleave says whose turn each position is. A
// source's draws, counted over all epochs, go through one shuffled "pass" over
// its samples after another. Thread-safe. It is a stored format: see
// docs/format.md.
class MixOrder {
 public:
  struct Part {
    std::shared_ptr<const Dataset> source;
    Layout layout;
    Shuffle shuffle;
  };

  // It has the draws from `first_draw`, which may lie in an earlier epoch and
  // so be negative, for as many as the source has samples.
  struct Pass {
    int64_t number = 0;
    int64_t first_draw = 0;
  };

  // `orders` outlives this.
  MixOrder(Orders& orders, const Dataset& mixture, const Cursor& start);

  const Interleave& interleave() const { return *interleave_; }
  const std::vector<Part>& parts() const { return parts_; }

  Pass PassOf(int source, int64_t draw) const;
  // Equal for all streams that are in that pass.
  Cursor NameOf(int source, const Pass& pass) const;
  std::shared_ptr<const EpochOrder> OrderOf(int source,
                                            const Pass& pass) const {
    return orders_.Of(parts_[source].layout, NameOf(source, pass));
  }

 private:
  Orders& orders_;
  const Fingerprint identity_;
  const int64_t epoch_;
  const std::shared_ptr<const Interleave> interleave_;
  std::vector<Part> parts_;
};

}  // namespace croupier

#endif  // CROUPIER_SOURCES_SOURCE_ORDER_H_
