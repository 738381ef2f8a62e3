#include "server/runs/run_history.h"

#include <algorithm>
#include <optional>
#include <set>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/time/clock.h"
#include "base/names.h"
#include "base/status.h"
#include "base/text.h"
#include "server/runs/legs.h"

namespace croupier {
namespace {

using storage::LegRecord;
using More = absl::StatusOr<bool>;

constexpr int kPageSize = 1000;
// The search for the leg of a rank that lags goes back at most this many legs.
constexpr int kMostPassed = 256;

// Returns the global step after the last that the leg may have dealt.
int64_t EndOf(const LegRecord& leg) {
  return std::max(leg.planned(), leg.dealt());
}

// Raises the leg's count of dealt steps. Returns whether it has changed.
bool Credit(LegRecord& leg, int64_t dealt, bool closed) {
  const std::tuple before(leg.dealt(), leg.planned(), leg.entered());
  leg.set_dealt(std::max(leg.dealt(), dealt));
  leg.set_planned(closed ? leg.dealt() : EndOf(leg));
  leg.set_entered(true);
  return before != std::tuple(leg.dealt(), leg.planned(), leg.entered());
}

LegRecord NewLeg(const v1::StreamRequest& request, const Deal& deal) {
  LegRecord leg;
  leg.set_time(absl::ToUnixSeconds(absl::Now()));
  leg.set_source(request.source());
  leg.set_cursor(deal.start().Encode());
  leg.set_batch_size(deal.seat().batch_size);
  leg.set_world_size(deal.seat().world_size);
  leg.set_tail(request.tail());
  return leg;
}

// Returns whether `later` starts fewer than `workers` steps after `earlier`.
// Workers in separate processes each start at their own first step, and yet
// belong to one leg.
bool StartsJustAfter(const Deal& later, const Deal& earlier, int64_t workers) {
  return later.start().epoch == earlier.start().epoch &&
         earlier.StepsTo(later.start()).value_or(workers) < workers;
}

// Returns whether the job has gone on from a leg in a source that has the same
// order and other values. Within a run, only that gives a cursor another
// identity at the same length, unless the run follows a pipeline.
bool MovesOn(const LegRecord& leg, const Cursor& from, const Cursor& to) {
  return !NamesPipeline(leg.source()) && from.length == to.length &&
         from.identity != to.identity;
}

absl::StatusOr<v1::Leg> Describe(const LegRecord& leg,
                                 const std::optional<LegRecord>& before) {
  CROUPIER_ASSIGN_OR_RETURN(const Deal deal, DealOf(leg));
  const Cursor& start = deal.start();
  v1::Leg info;
  if (IsSkip(leg)) {
    info.set_kind(v1::Leg::SKIP);
  } else if (before) {
    CROUPIER_ASSIGN_OR_RETURN(const Deal earlier, DealOf(*before));
    const bool follows =
        !IsSkip(*before) && SameTopology(deal.seat(), earlier.seat()) &&
        start.position == 0 && start.epoch > earlier.start().epoch;
    const bool changes = start.change &&
                         start.change != earlier.start().change &&
                         start.change->epoch == start.epoch &&
                         start.change->position == start.position;
    const bool moves = leg.source() != before->source() ||
                       MovesOn(*before, earlier.start(), start);
    info.set_kind(moves     ? v1::Leg::ANNOTATE
                  : changes ? v1::Leg::REWEIGHT
                  : follows ? v1::Leg::EPOCH
                            : v1::Leg::RESUME);
  } else if (start.position > 0) {
    info.set_kind(v1::Leg::RESUME);
  }
  info.set_number(leg.number());
  info.set_time(leg.time());
  info.set_source(leg.source());
  info.set_epoch(start.epoch);
  info.set_position(start.position);
  info.set_global_step(start.global_step);
  info.set_steps(leg.dealt() - start.global_step);
  info.set_batch_size(leg.batch_size());
  info.set_world_size(leg.world_size());
  info.set_tail(static_cast<v1::Tail>(leg.tail()));
  return info;
}

}  // namespace

absl::StatusOr<std::optional<int64_t>> RunHistory::Open(
    const v1::StreamRequest& request, const Deal& deal, Epochs epochs) {
  const int64_t batches = deal.Batches(request.max_steps());
  const bool reports = request.record() == v1::StreamRequest::REPORTED;
  if (request.record() == v1::StreamRequest::NONE || batches == 0 ||
      (request.header_only() && !reports)) {
    CROUPIER_RETURN_IF_ERROR(runs_.Put(request.run(), epochs, {}));
    return std::nullopt;
  }
  const int64_t first = deal.start().global_step;
  const int64_t workers = deal.seat().workers;
  LegRecord fresh = NewLeg(request, deal);
  fresh.set_planned(first + deal.StepOf(batches - 1) + 1);
  fresh.set_dealt(reports ? first : fresh.planned());

  std::optional<LegRecord> joined;
  int64_t passed = 0;
  CROUPIER_RETURN_IF_ERROR(
      runs_.LegsBack(request.run(), [&](LegRecord& leg) -> More {
        if (passed == 0) fresh.set_number(leg.number() + 1);
        ++passed;
        if (IsSkip(leg)) return passed < kMostPassed;
        CROUPIER_ASSIGN_OR_RETURN(const Deal theirs, DealOf(leg));
        if (!SameTopology(deal.seat(), theirs.seat())) return false;
        const bool after = StartsJustAfter(deal, theirs, workers);
        if (!after && !StartsJustAfter(theirs, deal, workers)) {
          // This stream must come after any leg whose steps it replaces.
          const bool replaces =
              theirs.start().global_step < first + deal.steps() &&
              first < EndOf(leg) && !SameBatches(deal, theirs);
          return !replaces && passed < kMostPassed;
        }
        if (after) fresh.set_cursor(leg.cursor());
        if (!after && leg.dealt() == theirs.start().global_step)
          leg.set_dealt(first);
        joined = leg;
        return false;
      }));
  if (joined) {
    fresh.set_number(joined->number());
    fresh.set_time(joined->time());
    fresh.set_entered(joined->entered());
    fresh.set_planned(std::max(fresh.planned(), joined->planned()));
    fresh.set_dealt(reports ? joined->dealt()
                            : std::max(fresh.dealt(), joined->dealt()));
  }
  const bool same =
      joined && fresh.SerializeAsString() == joined->SerializeAsString();
  CROUPIER_RETURN_IF_ERROR(
      runs_.Put(request.run(), epochs, {&fresh, same ? 0U : 1U}));
  return fresh.number();
}

absl::Status RunHistory::Advance(const v1::Progress& progress) {
  CROUPIER_ASSIGN_OR_RETURN(const Cursor reached,
                            Cursor::Decode(progress.cursor()));
  std::set<int64_t> finished(progress.finished_legs().begin(),
                             progress.finished_legs().end());
  // A client that names no leg means the latest that its cursor fits.
  bool found = false;
  Changes changes;
  // The starts of the legs that had no progress before, by number.
  std::map<int64_t, Cursor> begun;
  int64_t passed = 0;
  CROUPIER_RETURN_IF_ERROR(
      runs_.LegsBack(progress.run(), [&](LegRecord& leg) -> More {
        const bool whole = finished.erase(leg.number()) > 0;
        const bool own =
            !found && (!progress.has_leg() || progress.leg() == leg.number());
        passed = whole ? 0 : passed + 1;
        if ((whole || own) && !IsSkip(leg) &&
            leg.batch_size() == progress.batch_size() &&
            leg.world_size() == progress.world_size()) {
          CROUPIER_ASSIGN_OR_RETURN(const Deal deal, DealOf(leg));
          if (const auto steps = whole ? deal.steps() : deal.StepsTo(reached)) {
            found |= own;
            if (leg.dealt() == deal.start().global_step)
              begun.emplace(leg.number(), deal.start());
            if (Credit(leg, deal.start().global_step + *steps,
                       progress.closed()))
              changes[leg.number()] = leg;
          }
        }
        return (!found || !finished.empty()) && passed < kMostPassed;
      }));
  for (const auto& [number, start] : begun)
    CROUPIER_RETURN_IF_ERROR(CreditEarlier(progress, number, start, changes));
  std::vector<LegRecord> legs;
  for (const auto& [number, leg] : changes) legs.push_back(leg);
  return runs_.Put(progress.run(), {}, legs);
}

// A job that resumes from a cursor shows that an earlier leg got as far, even
// if that leg's last reports were lost in a crash.
absl::Status RunHistory::CreditEarlier(const v1::Progress& progress,
                                       int64_t number, Cursor reached,
                                       Changes& changes) const {
  while (true) {
    // Of the legs that pass the cursor, this is the one that is known to have
    // come nearest.
    std::optional<std::pair<LegRecord, Cursor>> nearest;
    int64_t passed = 0;
    CROUPIER_RETURN_IF_ERROR(runs_.LegsBack(
        progress.run(),
        [&](LegRecord& leg) -> More {
          if (changes.contains(leg.number())) leg = changes[leg.number()];
          CROUPIER_ASSIGN_OR_RETURN(const Deal deal, DealOf(leg));
          Cursor there = reached;
          if (MovesOn(leg, deal.start(), reached))
            there.identity = deal.start().identity;
          if (IsSkip(leg)) {
            CROUPIER_ASSIGN_OR_RETURN(const Cursor to,
                                      Cursor::Decode(leg.skipped_to()));
            if (!nearest && to.global_step == reached.global_step &&
                to.position == reached.position)
              reached = deal.start();
          } else if (EndOf(leg) >= reached.global_step &&
                     deal.StepsTo(there).value_or(0) > 0) {
            if (!nearest || leg.dealt() > nearest->first.dealt())
              nearest.emplace(leg, deal.start());
            // A client that names no legs has only this way to finish an
            // epoch's leg.
            if (leg.dealt() >= reached.global_step || !progress.has_leg())
              return false;
          }
          return ++passed < kMostPassed;
        },
        number));
    if (!nearest) return absl::OkStatus();
    auto& [leg, start] = *nearest;
    const bool unreported = leg.dealt() == start.global_step;
    if (Credit(leg, reached.global_step, /*closed=*/false))
      changes[leg.number()] = leg;
    if (!unreported) return absl::OkStatus();
    number = leg.number();
    reached = start;
  }
}

absl::Status RunHistory::Skip(const v1::StreamRequest& request,
                              const Deal& deal, const Cursor& to,
                              Epochs epochs) {
  LegRecord jump = NewLeg(request, deal);
  jump.set_skipped_to(to.Encode());
  jump.set_dealt(to.global_step);
  bool known = false;
  int64_t passed = 0;
  CROUPIER_RETURN_IF_ERROR(
      runs_.LegsBack(request.run(), [&](const LegRecord& leg) -> More {
        if (passed == 0) jump.set_number(leg.number() + 1);
        known = leg.cursor() == jump.cursor() &&
                leg.skipped_to() == jump.skipped_to();
        // A leg at another topology is of another job, so the jumps before it
        // are too.
        CROUPIER_ASSIGN_OR_RETURN(const Deal theirs, DealOf(leg));
        return !known && ++passed < kMostPassed &&
               SameTopology(deal.seat(), theirs.seat());
      }));
  return runs_.Put(request.run(), epochs, {&jump, known ? 0U : 1U});
}

absl::Status RunHistory::List(const v1::ListLegsRequest& request,
                              v1::ListLegsResponse& response) const {
  CROUPIER_RETURN_IF_ERROR(CheckName("run name", request.run()));
  CROUPIER_RETURN_IF_ERROR(runs_.CheckExists(request.run()));
  // `last` is the last leg of the previous page. It is read again, since a
  // leg's kind depends on the leg before it.
  int64_t last = -1;
  if (!request.page_token().empty() &&
      !absl::SimpleAtoi(request.page_token(), &last))
    return Invalid("the page token is damaged");
  std::optional<LegRecord> before;
  return runs_.LegsFrom(
      request.run(), std::max<int64_t>(last, 0), [&](LegRecord& leg) -> More {
        if (leg.number() > last) {
          CROUPIER_ASSIGN_OR_RETURN(*response.add_legs(),
                                    Describe(leg, before));
        }
        before = leg;
        if (response.legs_size() < kPageSize) return true;
        response.set_next_page_token(absl::StrCat(leg.number()));
        return false;
      });
}

absl::Status RunHistory::Find(const v1::FindStepRequest& request,
                              v1::FoundStep& found) const {
  CROUPIER_RETURN_IF_ERROR(CheckName("run name", request.run()));
  CROUPIER_RETURN_IF_ERROR(runs_.CheckExists(request.run()));
  const int64_t step = request.global_step();
  bool skipped = false;
  // The latest leg that may have dealt the step, but has not reported it.
  std::optional<std::pair<int64_t, Deal>> silent;
  CROUPIER_RETURN_IF_ERROR(
      runs_.LegsBack(request.run(), [&](const LegRecord& leg) -> More {
        if (step >= EndOf(leg) ||
            (request.has_leg() && leg.number() != request.leg()))
          return true;
        CROUPIER_ASSIGN_OR_RETURN(const Deal deal, DealOf(leg));
        if (step < deal.start().global_step) return true;
        skipped |= IsSkip(leg);
        const bool unreported = step >= leg.dealt();
        if (IsSkip(leg)) return true;
        if (unreported && leg.entered() && !silent)
          silent.emplace(leg.number(), deal);
        if (unreported && (skipped || found.has_stream())) return true;
        if (silent && !SameBatches(silent->second, deal))
          found.set_doubted_by(silent->first);

        *found.mutable_stream() = RequestOf(leg);
        found.mutable_stream()->set_cursor(
            deal.After(step - deal.start().global_step).Encode());
        found.mutable_stream()->set_max_steps(1);
        found.set_leg(leg.number());
        found.set_unreported(unreported);
        return unreported;
      }));
  if (found.has_stream()) return absl::OkStatus();
  return Error(absl::StatusCode::kOutOfRange, "run ", Quote(request.run()),
               skipped ? " jumped over step " : " has not dealt step ", step,
               request.has_leg() ? absl::StrCat(" in leg ", request.leg()) : "",
               ": see `croupier history`");
}

}  // namespace croupier
