#ifndef CROUPIER_ENGINE_LOCATOR_H_
#define CROUPIER_ENGINE_LOCATOR_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "engine/excerpts.h"
#include "engine/framer.h"
#include "engine/read_ahead.h"
#include "order/walker.h"
#include "sources/source_order.h"

namespace croupier {

// For each of a mixture's sources, its columns of the `view`.
std::vector<DatasetView> PartViews(const DatasetView& view);

// Fills one stream's frames from the sources of a mixture.
class Mixer {
 public:
  Mixer(PartitionCache& cache, Demand& demand, DatasetView view,
        std::shared_ptr<const MixOrder> order);

  // As Framer::Fill. `positions` is not empty.
  absl::StatusOr<int64_t> Fill(Framer& framer,
                               std::span<const int64_t> positions, int64_t unit,
                               bool read_ahead, v1::Samples& out,
                               PartitionCache::Hold& charge);

 private:
  // The way through one pass of a source.
  struct Lane {
    MixOrder::Pass pass;
    Walker walker;
    // These two start with the first frame that starts in the pass.
    std::optional<Excerpts> excerpts;
    std::optional<ReadAhead> read_ahead;
  };

  Lane& LaneAt(int source, int64_t draw);
  // These put the source's samples into `places_`. The first returns false
  // where its window stays in the cache; otherwise it may end the frame early.
  bool PickFromExcerpt(int source, bool read_ahead);
  void Pick(int source);
  void FitToCache();
  void AddSources(v1::Samples& out) const;

  PartitionCache& cache_;
  Demand& demand_;
  const DatasetView view_;
  const std::shared_ptr<const MixOrder> order_;
  const std::vector<DatasetView> views_;
  std::vector<std::optional<Lane>> lanes_;

  // For the frame that is being made. The places' slots index `needs_`, and it
  // has the first `count_` of them.
  std::vector<Draws> draws_;
  std::vector<PartitionCache::Need> needs_;
  std::vector<Place> places_;
  size_t count_ = 0;
};

}  // namespace croupier

#endif  // CROUPIER_ENGINE_LOCATOR_H_
