#include "sources/changed_order.h"

#include <memory>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/status.h"

namespace croupier {
namespace {

using Parts = std::vector<SourceOrder::Part>;

absl::Status Misfit() {
  return Invalid("the cursor's change of weights does not fit its source");
}

// Returns the order of the pass that a source is in.
absl::StatusOr<std::unique_ptr<EpochOrder>> OrderOfPass(
    const Change::Source& place, const Layout& layout, bool shuffled) {
  const Shuffle shuffle = {place.seed, shuffled, place.window};
  CROUPIER_RETURN_IF_ERROR(EpochOrder::Check(layout, shuffle, place.cut));
  auto order =
      std::make_unique<EpochOrder>(layout, shuffle, place.pass, place.cut);
  if (place.draws < order->begin() || place.draws >= layout.samples())
    return Misfit();
  return order;
}

absl::StatusOr<Parts> ChangeParts(Parts parts, const Interleave& interleave,
                                  const Cursor& start) {
  const Change& change = start.change;
  // The change's position counts in the turns of the change's own epoch.
  std::optional<Interleave> earlier;
  if (interleave.shuffled() && start.epoch != change->epoch)
    earlier = interleave.Shuffled(start.shuffle, change->epoch);
  const Interleave& at_change = earlier ? *earlier : interleave;
  for (int i = 0; i < std::ssize(parts); ++i) {
    SourceOrder::Part& part = parts[i];
    const Change::Source& place = change->sources[i];
    CROUPIER_RETURN_IF_ERROR(
        OrderOfPass(place, part.layout, start.shuffle.enabled).status());
    part.shuffle = {place.seed, start.shuffle.enabled, place.window};
    part.cut_pass = place.pass;
    part.cut = place.cut;
    part.earlier_draws =
        absl::int128(place.pass) * part.layout.samples() + place.draws -
        at_change.CountBefore(i, change->position) +
        absl::int128(start.epoch - change->epoch) * interleave.Count(i);
  }
  return parts;
}

}  // namespace

absl::Status CheckCountable(const Source& source) {
  if (source.schema().buckets() || source.length() == source.samples())
    return absl::OkStatus();
  return Conflict(source.DisplayName(),
                  " has another subset in each epoch, and so no fixed passes");
}

Interleave InterleaveOf(const std::vector<Change::Source>& sources,
                        int64_t length) {
  Phase phase;
  for (const Change::Source& source : sources)
    phase.shares.push_back(source.share);
  return {{&phase, 1}, length};
}

absl::StatusOr<SourceOrder> ChangedOrder(const Source& source,
                                         OrderCache& orders,
                                         const Cursor& start,
                                         int64_t first_epoch) {
  if (!start.change) return source.Order(orders, start, first_epoch);
  CROUPIER_RETURN_IF_ERROR(start.CheckNotBeforeChange());
  CROUPIER_RETURN_IF_ERROR(CheckCountable(source));
  CROUPIER_ASSIGN_OR_RETURN(const SourceOrder own,
                            source.Order(orders, start, 0));
  if (own.parts().size() != start.change->sources.size()) return Misfit();
  const std::string name = absl::StrCat(source.id(), " ", start.OrderName());
  auto interleave =
      !start.change.reweights()
          ? own.shared_interleave()
          : orders.Shared<Interleave>("changed interleave " + name, [&] {
              const Interleave plain =
                  InterleaveOf(start.change->sources, start.length);
              return own.interleave().shuffled()
                         ? plain.Shuffled(start.shuffle, start.epoch)
                         : plain;
            });
  const auto parts = orders.Shared<absl::StatusOr<Parts>>(
      "changed parts " + name,
      [&] { return ChangeParts(own.parts(), *interleave, start); });
  CROUPIER_RETURN_IF_ERROR(parts->status());
  return SourceOrder::Make(orders, std::move(interleave), {parts, &**parts});
}

absl::StatusOr<std::vector<Change::Source>> PlacesAt(const SourceOrder& order,
                                                     int64_t position) {
  std::vector<Change::Source> places;
  for (int i = 0; i < std::ssize(order.parts()); ++i) {
    const SourceOrder::Part& part = order.parts()[i];
    const int64_t draw = order.interleave().CountBefore(i, position);
    const SourceOrder::Pass pass = order.PassOf(i, draw);
    const int64_t pinned = part.layout.samples();
    CROUPIER_ASSIGN_OR_RETURN(const Fingerprint identity,
                              pinned == part.source->samples()
                                  ? part.source->identity()
                                  : part.source->IdentityAt(pinned));
    places.push_back({.identity = identity,
                      .seed = part.shuffle.seed,
                      .window = part.shuffle.window,
                      .pass = pass.number,
                      .draws = draw - pass.first_draw,
                      .cut = order.CutOf(i, pass)});
  }
  return places;
}

absl::Status Rewindow(Change::Source& place, const Layout& layout,
                      bool shuffled, int64_t window) {
  if (place.window == window) return absl::OkStatus();
  CROUPIER_ASSIGN_OR_RETURN(const auto order,
                            OrderOfPass(place, layout, shuffled));
  place.cut = order->CutAt(place.draws);
  place.window = window;
  return absl::OkStatus();
}

}  // namespace croupier
