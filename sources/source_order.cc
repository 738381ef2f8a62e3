#include "sources/source_order.h"

#include <algorithm>

#include "absl/numeric/int128.h"

namespace croupier {
namespace {

// It keeps the sources' seeds apart from the order's other keys.
constexpr uint64_t kSourceSeed = 7;

}  // namespace

MixOrder::MixOrder(Orders& orders, const Dataset& mixture, const Cursor& start)
    : orders_(orders),
      identity_(mixture.identity()),
      epoch_(start.epoch),
      interleave_(orders.Of(mixture)) {
  const storage::MixtureRecord& record = mixture.mixture->record;
  for (int i = 0; i < record.parts_size(); ++i) {
    const auto& source = mixture.mixture->sources[i];
    const auto window =
        static_cast<int64_t>(absl::int128(start.shuffle.window) *
                             interleave_->Count(i) / mixture.samples);
    parts_.push_back(
        {source,
         LayoutOf(source, record.parts(i).samples()),
         {HashKey({kSourceSeed, start.shuffle.seed, static_cast<uint64_t>(i)}),
          start.shuffle.enabled,
          std::max(window, std::min<int64_t>(start.shuffle.window, 1))}});
  }
}

MixOrder::Pass MixOrder::PassOf(int source, int64_t draw) const {
  const absl::int128 overall =
      absl::int128(epoch_) * interleave_->Count(source) + draw;
  const int64_t samples = parts_[source].layout.samples();
  return {static_cast<int64_t>(overall / samples & INT64_MAX),
          draw - static_cast<int64_t>(overall % samples)};
}

Cursor MixOrder::NameOf(int source, const Pass& pass) const {
  const Part& part = parts_[source];
  return {identity_.Then(source), part.layout.samples(), part.shuffle,
          pass.number};
}

}  // namespace croupier
