#include "selector/reweight.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_join.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "selector/weights.h"
#include "sources/changed_order.h"
#include "sources/mixture.h"

namespace croupier {
namespace {

using Places = std::vector<Change::Source>;

// The weights that hold at a cursor.
struct Weights {
  std::vector<double> values;
  // Whether the values are on the scale that the user gave them in.
  bool scaled = true;
  bool in_tokens = false;
};

Weights WeightsAt(const Source& source, const Cursor& cursor) {
  v1::SourceInfo info;
  source.Describe(info);
  Weights weights = {.values = {1}, .in_tokens = info.weights_in_tokens()};
  if (cursor.change.reweights()) {
    weights.values.clear();
    for (const Change::Source& place : cursor.change->sources)
      weights.values.push_back(place.weight);
    return weights;
  }
  for (const v1::Weighting& one : info.weightings()) {
    if (one.position() > cursor.position) break;
    weights.scaled = one.total() > 0;
    weights.values.clear();
    for (const double weight : one.weights())
      weights.values.push_back(weight * (weights.scaled ? one.total() : 1));
  }
  return weights;
}

absl::StatusOr<Weighting> SharesOfSamples(const PartitionedSources& parts,
                                          const Weights& weights) {
  CROUPIER_ASSIGN_OR_RETURN(Weighting shares, Normalise(parts, weights.values));
  return weights.in_tokens ? FromTokens(parts, shares) : shares;
}

std::string NamesOf(const PartitionedSources& parts) {
  constexpr size_t kShown = 12;
  std::vector<std::string> names;
  for (const auto& part : parts) {
    if (names.size() <= kShown)
      names.push_back(names.size() < kShown ? Quote(part->name()) : "...");
  }
  return absl::StrJoin(names, ", ");
}

absl::Status SetWeights(const Source& source,
                        const v1::ReweightRequest& request, Weights& weights) {
  const PartitionedSources parts = source.Parts();
  absl::flat_hash_set<std::string_view> named;
  for (const v1::ReweightRequest::Weight& given : request.weights()) {
    const auto part = std::ranges::find(parts, given.source(), &Source::name);
    if (part == parts.end())
      return Error(absl::StatusCode::kNotFound, source.DisplayName(),
                   " has no source ", Quote(given.source()), ": it has ",
                   NamesOf(parts),
                   ". To add one, make another mixture and carry the job over");
    if (!named.insert(given.source()).second)
      return Invalid("the source ", Quote(given.source()), " is given twice");
    weights.values[part - parts.begin()] = given.weight();
  }
  if (weights.scaled || named.size() == parts.size()) return absl::OkStatus();
  return Conflict(source.DisplayName(),
                  " has kept only the ratios of its weights: give a weight for "
                  "every source");
}

// The end of an epoch is the start of the next.
Cursor PastTheEnd(Cursor cursor) {
  if (cursor.position < cursor.length) return cursor;
  ++cursor.epoch;
  cursor.position = cursor.step = 0;
  return cursor;
}

absl::StatusOr<Cursor> WithChange(Cursor cursor, Places sources,
                                  Places dormant) {
  if (std::ssize(sources) + std::ssize(dormant) > kMaxChangedSources)
    return OverLimit("a cursor can keep the places of ", kMaxChangedSources,
                     " sources");
  CROUPIER_RETURN_IF_ERROR(CheckRange("epoch", cursor.epoch, 0, kMaxEpoch));
  cursor.change = Change(
      {cursor.epoch, cursor.position, std::move(sources), std::move(dormant)});
  return cursor;
}

// Returns the identity that the source has at the cursor's length, or nullopt
// if the cursor has neither that one nor a former one.
absl::StatusOr<std::optional<Fingerprint>> OwnIdentity(const Source& source,
                                                       const Cursor& cursor) {
  if (cursor.length > source.samples()) return std::nullopt;
  CROUPIER_ASSIGN_OR_RETURN(const std::vector<Fingerprint> identities,
                            source.IdentitiesAt(cursor.length));
  if (std::ranges::count(identities, cursor.identity) == 0) return std::nullopt;
  return identities[0];
}

// Returns the cursor's source or, failing that, one that accepts the cursor.
// The cursor then takes that source's identity.
absl::StatusOr<std::shared_ptr<const Source>> FindOwner(const Catalog& catalog,
                                                        Cursor& cursor) {
  const auto all = catalog.List("", SIZE_MAX);
  const auto same = std::ranges::find(all, cursor.identity, &Source::identity);
  if (same != all.end()) return *same;
  // What is left has grown or been annotated, and asking it may read the disk.
  std::shared_ptr<const Source> heir;
  Fingerprint of_heir;
  for (const auto& source : all) {
    const auto own = OwnIdentity(*source, cursor).value_or(std::nullopt);
    if (own == cursor.identity) return source;
    if (!own || heir) continue;
    heir = source;
    of_heir = *own;
  }
  if (heir) {
    cursor.identity = of_heir;
    return heir;
  }
  return Error(absl::StatusCode::kNotFound,
               "this server has no source with the state's identity ",
               cursor.identity.Hex(),
               ": make the old source again, and delete it only after the job "
               "has been carried over");
}

// Returns for each of the order's parts, which stand at `places`, the index of
// the `old` place from which it goes on. A part's own identity comes before its
// former ones, and equal ones are matched in order.
absl::StatusOr<std::vector<std::optional<size_t>>> MatchPlaces(
    const SourceOrder& order, const Places& places, const Places& old) {
  absl::flat_hash_map<Fingerprint, std::vector<size_t>> unmatched;
  for (size_t i = old.size(); i-- > 0;) unmatched[old[i].identity].push_back(i);
  std::vector<std::optional<size_t>> matches(places.size());
  auto match = [&](size_t part, const Fingerprint& identity) {
    const auto found = unmatched.find(identity);
    if (matches[part] || found == unmatched.end() || found->second.empty())
      return;
    matches[part] = found->second.back();
    found->second.pop_back();
  };
  for (size_t i = 0; i < places.size(); ++i) match(i, places[i].identity);
  for (size_t i = 0; i < places.size(); ++i) {
    if (matches[i]) continue;
    const PartitionedSource& source = *order.parts()[i].source;
    const int64_t pinned = order.parts()[i].layout.samples();
    CROUPIER_ASSIGN_OR_RETURN(
        const std::vector<Fingerprint> identities,
        source.IdentitiesAt(pinned == source.samples() ? source.length()
                                                       : pinned));
    for (const Fingerprint& identity : identities) match(i, identity);
  }
  return matches;
}

// Warns if a source that starts afresh shares its dataset with one that the job
// has read and now leaves.
void NoteOverlap(const PartitionedSource& fresh, const PartitionedSources& left,
                 std::vector<std::string>& notes) {
  for (const auto& old : left) {
    if (old->dataset().id() != fresh.dataset().id()) continue;
    notes.push_back(absl::StrCat(
        fresh.DisplayName(), " starts afresh, since it is not what ",
        old->DisplayName(), " was. Both draw on ",
        fresh.dataset().DisplayName(), ", so samples may come again"));
    return;
  }
}

}  // namespace

absl::StatusOr<v1::CursorInfo> DescribeCursor(const Source& source,
                                              OrderCache& orders,
                                              const Cursor& cursor) {
  CROUPIER_RETURN_IF_ERROR(CheckCountable(source));
  const Cursor at = PastTheEnd(cursor);
  CROUPIER_ASSIGN_OR_RETURN(const SourceOrder order,
                            ChangedOrder(source, orders, at));
  const PartitionedSources parts = source.Parts();
  const Weights weights = WeightsAt(source, at);
  CROUPIER_ASSIGN_OR_RETURN(const Weighting shares,
                            SharesOfSamples(parts, weights));
  v1::CursorInfo info;
  info.set_cursor(cursor.Encode());
  double tokens = 0;
  for (int i = 0; i < std::ssize(parts); ++i) {
    const SourceOrder::Part& part = order.parts()[i];
    const absl::int128 draws =
        part.earlier_draws + order.interleave().CountBefore(i, at.position);
    v1::SourceUse& use = *info.add_sources();
    use.set_name(parts[i]->name());
    use.set_samples(
        static_cast<int64_t>(std::min<absl::int128>(draws, INT64_MAX)));
    use.set_passes(static_cast<double>(draws) /
                   static_cast<double>(part.layout.samples()));
    use.set_weight(weights.values[i]);
    use.set_share(shares.weights[i]);
    if (parts[i]->packing() == nullptr) continue;
    use.set_tokens(TokensOf(*parts[i], draws));
    use.set_token_share(use.share() *
                        static_cast<double>(parts[i]->packing()->tokens()) /
                        static_cast<double>(parts[i]->length()));
    tokens += use.token_share();
  }
  for (int i = 0; i < info.sources_size(); ++i) {
    v1::SourceUse& use = *info.mutable_sources(i);
    if (use.has_token_share()) use.set_token_share(use.token_share() / tokens);
    if (use.weight() > 0 && order.interleave().Count(i) == 0)
      info.add_notes(absl::StrCat(
          Quote(use.name()),
          " gets no sample, since its share of an epoch rounds to 0"));
  }
  return info;
}

absl::StatusOr<Cursor> Reweight(const Source& source, OrderCache& orders,
                                Cursor cursor,
                                const v1::ReweightRequest& request) {
  if (!source.schema().sources())
    return Conflict(source.DisplayName(), " is no mixture, and has no weights");
  cursor = PastTheEnd(cursor);
  CROUPIER_ASSIGN_OR_RETURN(const SourceOrder order,
                            ChangedOrder(source, orders, cursor));
  Weights weights = WeightsAt(source, cursor);
  CROUPIER_RETURN_IF_ERROR(SetWeights(source, request, weights));
  CROUPIER_ASSIGN_OR_RETURN(const Weighting shares,
                            SharesOfSamples(source.Parts(), weights));
  const Phase phase = MakePhases({&shares, 1}, cursor.length)[0];

  CROUPIER_ASSIGN_OR_RETURN(Places places, PlacesAt(order, cursor.position));
  for (size_t i = 0; i < places.size(); ++i) {
    places[i].weight = weights.values[i];
    places[i].share = phase.shares[i];
  }
  const Interleave interleave = InterleaveOf(places, cursor.length);
  for (int i = 0; i < std::ssize(places); ++i) {
    CROUPIER_RETURN_IF_ERROR(
        Rewindow(places[i], order.parts()[i].layout, cursor.shuffle.enabled,
                 ShareOfWindow(cursor.shuffle.window, interleave.Count(i),
                               cursor.length)));
  }
  return WithChange(cursor, std::move(places),
                    cursor.change ? cursor.change->dormant : Places());
}

absl::StatusOr<Cursor> CarryOver(const Catalog& catalog, const Source& source,
                                 OrderCache& orders, const Cursor& cursor,
                                 const v1::ReweightRequest& request,
                                 std::vector<std::string>& notes) {
  Cursor from = cursor;
  CROUPIER_ASSIGN_OR_RETURN(const auto own, OwnIdentity(source, from));
  if (own) {
    from.identity = *own;
    return from;
  }
  CROUPIER_ASSIGN_OR_RETURN(const auto owner, FindOwner(catalog, from));
  CROUPIER_RETURN_IF_ERROR(CheckCountable(*owner));
  CROUPIER_RETURN_IF_ERROR(CheckCountable(source));
  if (source.length() == 0) return Conflict(source.DisplayName(), " is empty");
  from = PastTheEnd(from);
  CROUPIER_ASSIGN_OR_RETURN(const SourceOrder before,
                            ChangedOrder(*owner, orders, from));
  CROUPIER_ASSIGN_OR_RETURN(Places old, PlacesAt(before, from.position));
  if (from.change)
    old.insert(old.end(), from.change->dormant.begin(),
               from.change->dormant.end());

  Cursor to = {
      .identity = source.identity(),
      .length = source.length(),
      .shuffle = {request.has_seed() ? request.seed() : from.shuffle.seed,
                  from.shuffle.enabled,
                  request.has_window() ? request.window()
                                       : source.default_window()},
      .global_step = from.global_step};
  CROUPIER_ASSIGN_OR_RETURN(const SourceOrder after,
                            source.Order(orders, to, 0));
  CROUPIER_ASSIGN_OR_RETURN(Places places, PlacesAt(after, 0));
  CROUPIER_ASSIGN_OR_RETURN(const auto matches,
                            MatchPlaces(after, places, old));
  PartitionedSources fresh;
  std::vector<bool> goes_on(old.size());
  for (size_t i = 0; i < places.size(); ++i) {
    const SourceOrder::Part& part = after.parts()[i];
    const std::optional<size_t> match = matches[i];
    if (!match) {
      fresh.push_back(part.source);
      continue;
    }
    goes_on[*match] = true;
    const Fingerprint identity = places[i].identity;
    places[i] = old[*match];
    places[i].identity = identity;
    places[i].weight = 0;
    places[i].share = 0;
    CROUPIER_RETURN_IF_ERROR(Rewindow(places[i], part.layout,
                                      to.shuffle.enabled, part.shuffle.window));
  }
  PartitionedSources left;
  Places dormant;
  for (size_t i = 0; i < old.size(); ++i) {
    if (goes_on[i]) continue;
    dormant.push_back(old[i]);
    if (i < before.parts().size()) left.push_back(before.parts()[i].source);
  }
  for (const auto& one : fresh) NoteOverlap(*one, left, notes);
  if (fresh.size() == places.size())
    notes.push_back(absl::StrCat(source.DisplayName(),
                                 " shares no source with ",
                                 owner->DisplayName(), ", and starts afresh"));
  to.epoch = from.epoch;
  return WithChange(to, std::move(places), std::move(dormant));
}

}  // namespace croupier
