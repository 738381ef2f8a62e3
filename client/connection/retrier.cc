#include "client/connection/retrier.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/time/clock.h"
#include "base/status.h"
#include "client/interrupt.h"

namespace croupier {
namespace {

constexpr absl::Duration kShortestPause = absl::Milliseconds(10);
constexpr absl::Duration kPoll = absl::Milliseconds(100);
constexpr absl::Duration kLongestPause = absl::Milliseconds(250);

// CANCELLED counts as a broken connection, since a server that stops cancels
// its calls.
bool IsBroken(const absl::Status& status) {
  return absl::IsUnavailable(status) || absl::IsCancelled(status);
}

}  // namespace

absl::Status Retrier::After(const absl::Status& failure) {
  if (failure.GetPayload(kWaiting)) {
    Reset();
    const absl::Duration left = deadline_ - absl::Now();
    if (left <= absl::ZeroDuration())
      return absl::DeadlineExceededError(failure.message());
    CROUPIER_RETURN_IF_ERROR(InterruptScope::Check());
    return Sleep(std::min(left, kPoll));
  }
  const absl::Status plain(failure.code(), failure.message());
  const auto server = failure.GetPayload(kRefusedBy);
  if (absl::IsAborted(failure) || failure.GetPayload(kBusy)) {
    busy_ = plain;
    elsewhere_ |= server.has_value();
  } else if (server) {
    if (absl::IsDataLoss(failure) || absl::IsResourceExhausted(failure))
      cause_.Update(plain);
    if (refusers_.emplace(*server).second &&
        std::ssize(refusers_) >= connection_.CountServers()) {
      return cause_.ok() ? plain : cause_;
    }
  } else if (IsBroken(failure)) {
    busy_ = absl::OkStatus();
  } else {
    return failure;
  }
  CROUPIER_RETURN_IF_ERROR(InterruptScope::Check());
  if (failure == PausedForFork() || failure == HandoverFailed())
    return Sleep(kShortestPause);
  if (!since_) since_ = absl::Now();
  const absl::Time now = absl::Now();
  const absl::Time awaited_since = absl::FromUnixMicros(awaited_since_);
  const absl::Duration left =
      connection_.patience() -
      (now - std::clamp(awaited_since, std::min(*since_, now), now));
  const bool awaited = awaited_since <= now;
  if (awaited && left <= absl::ZeroDuration()) {
    CROUPIER_RETURN_IF_ERROR(Sleep(absl::ZeroDuration()));
    return GiveUp(failure);
  }
  const absl::Duration pause =
      std::clamp((now - *since_) / 4, kShortestPause, kLongestPause);
  return Sleep(awaited ? std::min(left, pause) : pause);
}

absl::Status Retrier::GiveUp(const absl::Status& failure) const {
  CROUPIER_RETURN_IF_ERROR(busy_);
  CROUPIER_RETURN_IF_ERROR(cause_);
  const std::string patience = absl::FormatDuration(connection_.patience());
  if (!IsBroken(failure)) {
    return Error(absl::StatusCode::kUnavailable, failure.message(),
                 "; no other server at ", connection_.server(),
                 " answered within ", patience);
  }
  const bool nobody =
      absl::StrContains(failure.message(), "Connection refused") ||
      absl::StrContains(failure.message(), "No such file") ||
      absl::StrContains(failure.message(), "timed out") ||
      absl::StrContains(failure.message(), "resolving");
  return Error(absl::StatusCode::kUnavailable, "cannot reach the server at ",
               connection_.server(), "; gave up after ", patience, ": ",
               failure.message(), nobody ? "" : connection_.Advice());
}

absl::Status Retrier::Sleep(absl::Duration pause) const {
  if (cancelled_ == nullptr) {
    absl::SleepFor(pause);
  } else if (cancelled_->WaitForNotificationWithTimeout(pause)) {
    return absl::CancelledError("the reader was cancelled");
  }
  return absl::OkStatus();
}

}  // namespace croupier
