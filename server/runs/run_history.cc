#include "server/runs/run_history.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/time/clock.h"
#include "base/status.h"
#include "base/text.h"
#include "order/request.h"

namespace croupier {
namespace {

using storage::LegRecord;
using More = absl::StatusOr<bool>;

constexpr int kPageSize = 1000;
// The search for the leg of a rank that lags goes back at most this many legs.
constexpr int kMostPassed = 256;

bool IsSkip(const LegRecord& leg) { return !leg.skipped_to().empty(); }

absl::StatusOr<Deal> DealOf(const LegRecord& leg) {
  CROUPIER_ASSIGN_OR_RETURN(const Seat seat, SeatOf(RequestOf(leg)));
  CROUPIER_ASSIGN_OR_RETURN(const Cursor start, Cursor::Decode(leg.cursor()));
  return Deal::Resume(start, seat);
}

bool SameTopology(const LegRecord& one, const LegRecord& other) {
  return one.batch_size() == other.batch_size() &&
         one.world_size() == other.world_size() && one.tail() == other.tail();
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

absl::StatusOr<v1::Leg> Describe(const LegRecord& leg,
                                 const std::optional<LegRecord>& before) {
  CROUPIER_ASSIGN_OR_RETURN(const Cursor start, Cursor::Decode(leg.cursor()));
  v1::Leg info;
  if (IsSkip(leg)) {
    info.set_kind(v1::Leg::SKIP);
  } else if (before) {
    CROUPIER_ASSIGN_OR_RETURN(const Cursor earlier,
                              Cursor::Decode(before->cursor()));
    const bool follows = !IsSkip(*before) && SameTopology(leg, *before) &&
                         start.position == 0 && start.epoch > earlier.epoch;
    info.set_kind(follows ? v1::Leg::EPOCH : v1::Leg::RESUME);
  } else if (start.position > 0) {
    info.set_kind(v1::Leg::RESUME);
  }
  info.set_number(leg.number());
  info.set_time(leg.time());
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

v1::StreamRequest RequestOf(const LegRecord& leg) {
  v1::StreamRequest request;
  request.set_source(leg.source());
  request.set_cursor(leg.cursor());
  request.set_batch_size(leg.batch_size());
  request.set_world_size(leg.world_size());
  request.set_tail(static_cast<v1::Tail>(leg.tail()));
  return request;
}

absl::Status RunHistory::Open(const v1::StreamRequest& request,
                              const Deal& deal) {
  const int64_t batches = deal.Batches(request.max_steps());
  const bool reports = request.record() == v1::StreamRequest::REPORTED;
  if (request.record() == v1::StreamRequest::NONE || batches == 0 ||
      (request.header_only() && !reports))
    return absl::OkStatus();
  const int64_t first = deal.start().global_step;
  const int64_t workers = deal.seat().workers;
  LegRecord fresh = NewLeg(request, deal);
  fresh.set_planned(first + deal.StepOf(batches - 1) + 1);
  fresh.set_dealt(reports ? first : fresh.planned());

  absl::MutexLock lock(mutex_);
  std::optional<LegRecord> joined;
  int64_t passed = 0;
  CROUPIER_RETURN_IF_ERROR(
      runs_.LegsBack(request.run(), [&](LegRecord& leg) -> More {
        if (passed == 0) fresh.set_number(leg.number() + 1);
        ++passed;
        if (IsSkip(leg)) return passed < kMostPassed;
        if (!SameTopology(leg, fresh)) return false;
        CROUPIER_ASSIGN_OR_RETURN(const Deal theirs, DealOf(leg));
        const bool after = StartsJustAfter(deal, theirs, workers);
        if (!after && !StartsJustAfter(theirs, deal, workers))
          return passed < kMostPassed;
        if (after) fresh.set_cursor(leg.cursor());
        if (!after && leg.dealt() == theirs.start().global_step)
          leg.set_dealt(first);
        joined = leg;
        return false;
      }));
  if (joined) {
    fresh.set_number(joined->number());
    fresh.set_time(joined->time());
    fresh.set_planned(std::max(fresh.planned(), joined->planned()));
    fresh.set_dealt(reports ? joined->dealt()
                            : std::max(fresh.dealt(), joined->dealt()));
    if (fresh.SerializeAsString() == joined->SerializeAsString())
      return absl::OkStatus();
  }
  return runs_.PutLegs(request.run(), {&fresh, 1});
}

// The first progress in a leg also shows that the leg before it got as far as
// its start, even if that leg's last reports were lost in a crash.
absl::Status RunHistory::Advance(const v1::Progress& progress) {
  CROUPIER_ASSIGN_OR_RETURN(Cursor reached, Cursor::Decode(progress.cursor()));
  absl::MutexLock lock(mutex_);
  std::vector<LegRecord> changed;
  bool own = true;
  int64_t passed = 0;
  CROUPIER_RETURN_IF_ERROR(
      runs_.LegsBack(progress.run(), [&](LegRecord& leg) -> More {
        CROUPIER_ASSIGN_OR_RETURN(const Deal deal, DealOf(leg));
        ++passed;
        if (IsSkip(leg)) {
          if (!own && leg.dealt() == reached.global_step)
            reached = deal.start();
          return passed < kMostPassed;
        }
        const bool fits = own ? leg.batch_size() == progress.batch_size() &&
                                    leg.world_size() == progress.world_size()
                              : leg.planned() >= reached.global_step &&
                                    reached != deal.start();
        if (!fits || !deal.StepsTo(reached)) return passed < kMostPassed;
        const LegRecord before = leg;
        leg.set_dealt(std::max(leg.dealt(), reached.global_step));
        leg.set_planned(std::max(own && progress.closed() ? 0 : leg.planned(),
                                 leg.dealt()));
        if (leg.dealt() != before.dealt() || leg.planned() != before.planned())
          changed.push_back(leg);
        own = false;
        passed = 0;
        reached = deal.start();
        return before.dealt() == reached.global_step;
      }));
  return runs_.PutLegs(progress.run(), changed);
}

absl::Status RunHistory::Skip(const v1::StreamRequest& request,
                              const Deal& deal, const Cursor& to) {
  LegRecord jump = NewLeg(request, deal);
  jump.set_skipped_to(to.Encode());
  jump.set_dealt(to.global_step);
  absl::MutexLock lock(mutex_);
  bool known = false;
  int64_t passed = 0;
  CROUPIER_RETURN_IF_ERROR(
      runs_.LegsBack(request.run(), [&](const LegRecord& leg) -> More {
        if (passed == 0) jump.set_number(leg.number() + 1);
        ++passed;
        known = leg.cursor() == jump.cursor() &&
                leg.skipped_to() == jump.skipped_to();
        return !known && passed < kMostPassed;
      }));
  return known ? absl::OkStatus() : runs_.PutLegs(request.run(), {&jump, 1});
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
  CROUPIER_RETURN_IF_ERROR(
      runs_.LegsBack(request.run(), [&](const LegRecord& leg) -> More {
        if (step >= std::max(leg.planned(), leg.dealt()) ||
            (request.has_leg() && leg.number() != request.leg()))
          return true;
        CROUPIER_ASSIGN_OR_RETURN(const Deal deal, DealOf(leg));
        if (step < deal.start().global_step) return true;
        skipped |= IsSkip(leg);
        const bool unreported = step >= leg.dealt();
        if (IsSkip(leg) || (unreported && (skipped || found.has_stream())))
          return true;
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
