#include "sources/source_order.h"

#include <algorithm>

#include "base/status.h"

namespace croupier {

absl::StatusOr<SourceOrder> SourceOrder::Make(
    OrderCache& orders, std::shared_ptr<const Interleave> interleave,
    std::shared_ptr<const std::vector<Part>> parts) {
  for (const Part& part : *parts)
    CROUPIER_RETURN_IF_ERROR(
        EpochOrder::Check(part.layout, part.shuffle, part.cut));
  return SourceOrder(orders, std::move(interleave), std::move(parts));
}

SourceOrder::Pass SourceOrder::PassOf(int part, int64_t draw) const {
  const absl::int128 overall = parts()[part].earlier_draws + draw;
  const int64_t samples = parts()[part].layout.samples();
  return {static_cast<int64_t>(overall / samples & INT64_MAX),
          draw - static_cast<int64_t>(overall % samples)};
}

Recut SourceOrder::CutOf(int part, const Pass& pass) const {
  const Part& of = parts()[part];
  return pass.number == of.cut_pass ? of.cut : Recut();
}

Cursor SourceOrder::NameOf(int part, const Pass& pass) const {
  const Part& of = parts()[part];
  const Recut cut = CutOf(part, pass);
  return {
      cut == Recut()
          ? of.identity
          : of.identity.Then(cut.first_turn).Then(cut.end_turn).Then(cut.index),
      of.layout.samples(), of.shuffle, pass.number};
}

std::shared_ptr<const EpochOrder> SourceOrder::OrderOf(int part,
                                                       const Pass& pass) const {
  return orders_->OrderOf(parts()[part].layout, NameOf(part, pass),
                          CutOf(part, pass));
}

std::vector<int64_t> SourceOrder::PositionsOf(int part, int64_t sample,
                                              int64_t count, int64_t from,
                                              int64_t to, int64_t most) const {
  const int64_t first = interleave_->CountBefore(part, from);
  const int64_t end = interleave_->CountBefore(part, to);
  std::vector<int64_t> positions;
  for (int64_t next = first; next < end && std::ssize(positions) < most;) {
    const Pass pass = PassOf(part, next);
    for (const int64_t place :
         OrderOf(part, pass)->PositionsOf(sample, count)) {
      const int64_t draw = pass.first_draw + place;
      if (draw >= first && draw < end)
        positions.push_back(interleave_->PositionOf(part, draw));
    }
    next = pass.first_draw + parts()[part].layout.samples();
  }
  std::ranges::sort(positions);
  return positions;
}

}  // namespace croupier
