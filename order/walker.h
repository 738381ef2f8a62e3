#ifndef CROUPIER_ORDER_WALKER_H_
#define CROUPIER_ORDER_WALKER_H_

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/helpers.h"
#include "order/epoch_order.h"

namespace croupier {

// Samples to fetch. The partitions are listed in order of first use, so a
// prefix of the places needs only a prefix of the partitions.
struct Picks {
  std::vector<int64_t> partitions;
  std::vector<Place> places;
};

// Turns positions into samples, holding one window at a time. Any positions
// work, and ascending ones are fast. Not thread-safe.
class Walker {
 public:
  explicit Walker(std::shared_ptr<const EpochOrder> order)
      : order_(std::move(order)) {}

  // Sets `picks` to the samples at the positions. Overwrites the positions.
  void Pick(std::span<int64_t> positions, Picks& picks,
            const Helpers& helpers = {});

  // Replaces each position by its sample's number in order of ingest.
  void ToSamples(std::span<int64_t> positions);

  const EpochOrder& order() const { return *order_; }
  // Returns the window that holds `position`. The reference is valid until the
  // next call on this Walker.
  const Window& WindowAt(int64_t position);

 private:
  std::shared_ptr<const EpochOrder> order_;
  std::shared_ptr<const Window> window_;
  // For each of the window's slots, its slot in the picks being made.
  std::vector<uint32_t> renumbered_;
};

}  // namespace croupier

#endif  // CROUPIER_ORDER_WALKER_H_
