#include "server/runs/explain.h"

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "server/runs/legs.h"

namespace croupier {
namespace {

// Consecutive samples, packs or buckets of one source that have the key.
struct Holder {
  int source;
  int64_t first;
  int64_t count;
};

// A position, and the holder that stands there.
struct Hit {
  int64_t position = 0;
  const Holder* holder = nullptr;
};

absl::StatusOr<std::vector<Holder>> FindHolders(const StreamPlan& plan,
                                                int64_t key) {
  std::vector<Holder> holders;
  for (int i = 0; i < std::ssize(plan.order.parts()); ++i) {
    const SourceOrder::Part& part = plan.order.parts()[i];
    CROUPIER_ASSIGN_OR_RETURN(const std::vector<EntryRun> found,
                              part.source->FindDealt(key));
    for (const auto [first, count] : found) {
      if (first < part.layout.samples()) holders.push_back({i, first, count});
    }
  }
  return holders;
}

// Returns the first kMaxOccurrences + 1 hits among the epoch's positions [from,
// to), in order.
std::vector<Hit> HitsIn(const StreamPlan& plan,
                        const std::vector<Holder>& holders, int64_t from,
                        int64_t to) {
  std::vector<Hit> hits;
  for (const Holder& holder : holders) {
    if (from >= to) break;
    for (const int64_t position :
         plan.order.PositionsOf(holder.source, holder.first, holder.count, from,
                                to, kMaxOccurrences + 1))
      hits.push_back({position, &holder});
    if (std::ssize(hits) <= kMaxOccurrences) continue;
    std::ranges::sort(hits, {}, &Hit::position);
    hits.resize(kMaxOccurrences + 1);
    to = hits.back().position;
  }
  std::ranges::sort(hits, {}, &Hit::position);
  return hits;
}

v1::Occurrence OccurrenceOf(const StreamPlan& plan, const Hit& hit) {
  const Cursor& start = plan.deal.start();
  v1::Occurrence occurrence;
  occurrence.set_epoch(start.epoch);
  occurrence.set_position(hit.position);
  occurrence.set_padding(hit.position >= start.length);
  if (plan.source->schema().sources())
    occurrence.set_source(hit.holder->source);
  if (plan.source->schema().has_overlap())
    occurrence.set_pack(hit.holder->first);
  if (const std::optional<Spot> spot = plan.deal.SpotOf(hit.position)) {
    occurrence.set_step(start.step + spot->step);
    occurrence.set_global_step(start.global_step + spot->step);
    occurrence.set_rank(spot->rank);
    occurrence.set_index(spot->index);
  }
  return occurrence;
}

// Returns false once the answer is full.
bool Add(v1::Occurrence occurrence, v1::Explanation& answer) {
  answer.set_more(answer.occurrences_size() == kMaxOccurrences);
  if (!answer.more()) *answer.add_occurrences() = std::move(occurrence);
  return !answer.more();
}

absl::StatusOr<StreamPlan> PlanKeys(Planner& planner,
                                    v1::StreamRequest request) {
  request.mutable_columns()->Clear();
  return planner.Plan(request);
}

// Returns the hits in the leg's first `steps` steps, including those in
// padding.
std::vector<Hit> HitsOfLeg(const StreamPlan& plan,
                           const std::vector<Holder>& holders, int64_t steps) {
  const Cursor& start = plan.deal.start();
  const int64_t end = steps < plan.deal.steps()
                          ? plan.deal.After(steps).position
                          : plan.deal.end();
  std::vector<Hit> hits =
      HitsIn(plan, holders, start.position, std::min(end, start.length));
  const int64_t first = start.first_position();
  const std::vector<Hit> padded = HitsIn(
      plan, holders, first, std::min(first + end - start.length, start.length));
  // With more ranks than samples, the padding wraps round more than once.
  for (int64_t round = start.length; round < end && !padded.empty();
       round += start.length - first) {
    for (const auto& [position, holder] : padded) {
      if (round + position - first < end)
        hits.push_back({round + position - first, holder});
    }
  }
  return hits;
}

absl::Status ExplainRun(Store& store, Planner& planner,
                        const v1::ExplainRequest& request,
                        const std::function<bool()>& cancelled,
                        v1::Explanation& answer) {
  CROUPIER_RETURN_IF_ERROR(CheckName("run name", request.run()));
  CROUPIER_RETURN_IF_ERROR(store.runs().CheckExists(request.run()));
  // A job that goes back to a checkpoint deals the same steps again, and each
  // occurrence is listed only once. These are the indices of those in the
  // answer.
  absl::flat_hash_map<std::array<int64_t, 6>, int> listed;
  std::multimap<int64_t, int> by_step;
  absl::Status gone;
  absl::Status missing;
  bool held = false;
  auto visit = [&](const storage::LegRecord& leg) -> absl::StatusOr<bool> {
    if (cancelled()) return absl::CancelledError("the call was cancelled");
    if (IsSkip(leg)) return true;
    CROUPIER_ASSIGN_OR_RETURN(const Deal deal, DealOf(leg));
    // The leg replaces what came before in its steps, unless it has it too.
    for (auto it = by_step.lower_bound(deal.start().global_step);
         it != by_step.end() && it->first < leg.dealt(); ++it)
      answer.mutable_occurrences(it->second)->set_replaced(true);
    if (answer.more() && by_step.lower_bound(deal.start().global_step) ==
                             by_step.lower_bound(leg.dealt()))
      return true;
    const absl::StatusOr<StreamPlan> plan = PlanKeys(planner, RequestOf(leg));
    if (absl::IsNotFound(plan.status())) {
      answer.set_unknown_legs(answer.unknown_legs() + 1);
      gone = plan.status();
      return true;
    }
    CROUPIER_RETURN_IF_ERROR(plan.status());
    CROUPIER_ASSIGN_OR_RETURN(const auto holders,
                              FindHolders(*plan, request.key()));
    held |= !holders.empty();
    if (holders.empty()) {
      missing = Error(absl::StatusCode::kNotFound, "run ", Quote(request.run()),
                      ": there is no key ", request.key(), " in its source ",
                      Quote(leg.source()));
    }
    for (const Hit& hit : HitsOfLeg(
             *plan, holders, leg.dealt() - plan->deal.start().global_step)) {
      v1::Occurrence one = OccurrenceOf(*plan, hit);
      one.set_leg(leg.number());
      const std::array<int64_t, 6> place = {one.epoch(),       one.position(),
                                            one.global_step(), one.rank(),
                                            one.index(),       one.padding()};
      if (const auto known = listed.find(place); known != listed.end()) {
        answer.mutable_occurrences(known->second)->set_replaced(false);
      } else if (const int index = answer.occurrences_size();
                 Add(one, answer)) {
        listed.emplace(place, index);
        by_step.emplace(one.global_step(), index);
      }
    }
    return true;
  };
  CROUPIER_RETURN_IF_ERROR(store.runs().LegsFrom(request.run(), 0, visit));
  // The key may have been in a selection that has expired.
  if (held || (!gone.ok() && !missing.ok())) return absl::OkStatus();
  return gone.ok() ? missing : gone;
}

}  // namespace

absl::Status Explain(Store& store, Planner& planner,
                     const v1::ExplainRequest& request,
                     const std::function<bool()>& cancelled,
                     v1::Explanation& answer) {
  if (request.has_run())
    return ExplainRun(store, planner, request, cancelled, answer);
  if (!request.stream().run().empty())
    return Invalid("give a stream's settings or a run, not both");
  CROUPIER_ASSIGN_OR_RETURN(const StreamPlan plan,
                            PlanKeys(planner, request.stream()));
  CROUPIER_ASSIGN_OR_RETURN(const auto holders,
                            FindHolders(plan, request.key()));
  if (holders.empty()) {
    return Error(absl::StatusCode::kNotFound, plan.source->DisplayName(),
                 ": there is no key ", request.key(),
                 plan.source->schema().has_overlap()
                     ? " among the documents that have tokens"
                     : "");
  }
  const Cursor& start = plan.deal.start();
  for (const Hit& hit :
       HitsIn(plan, holders, start.first_position(), start.length))
    Add(OccurrenceOf(plan, hit), answer);
  return absl::OkStatus();
}

}  // namespace croupier
