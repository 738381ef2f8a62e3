#ifndef CROUPIER_CLIENT_RETRIER_H_
#define CROUPIER_CLIENT_RETRIER_H_

#include <algorithm>
#include <optional>

#include "absl/synchronization/notification.h"
#include "absl/time/clock.h"
#include "base/status.h"
#include "client/connection.h"
#include "client/interrupt.h"

namespace croupier {

// Decides whether to try a failed call again, and paces the tries.
class Retrier {
 public:
  // A notification on `cancelled` ends the tries.
  explicit Retrier(const Connection& connection,
                   const absl::Notification* cancelled = nullptr)
      : connection_(connection), cancelled_(cancelled) {}

  // A server that stops cancels its calls.
  static bool IsBroken(const absl::Status& status) {
    return absl::IsUnavailable(status) || absl::IsCancelled(status);
  }

  // Waits and returns OK to try again, or returns the error to give up with.
  absl::Status After(const absl::Status& failure) {
    if (!IsBroken(failure) && !absl::IsAborted(failure)) return failure;
    CROUPIER_RETURN_IF_ERROR(InterruptScope::Check());
    if (failure == PausedForFork()) return Sleep(kShortestPause);
    if (!since_) since_ = absl::Now();
    const absl::Duration waited = absl::Now() - *since_;
    const absl::Duration patience = connection_.patience();
    CROUPIER_RETURN_IF_ERROR(
        Sleep(std::min(patience - waited,
                       std::clamp(waited / 4, kShortestPause, kLongestPause))));
    if (waited < patience) return absl::OkStatus();
    if (absl::IsAborted(failure)) return failure;
    return Error(absl::StatusCode::kUnavailable, "cannot reach the server at ",
                 connection_.server(), "; gave up after ",
                 absl::FormatDuration(patience), ": ", failure.message());
  }

  // There was progress, so the next failure starts the clock again.
  void Reset() { since_.reset(); }

 private:
  static constexpr absl::Duration kShortestPause = absl::Milliseconds(10);
  static constexpr absl::Duration kLongestPause = absl::Milliseconds(250);

  absl::Status Sleep(absl::Duration pause) const {
    if (cancelled_ == nullptr) {
      absl::SleepFor(pause);
    } else if (cancelled_->WaitForNotificationWithTimeout(pause)) {
      return absl::CancelledError("the reader was cancelled");
    }
    return absl::OkStatus();
  }

  const Connection& connection_;
  const absl::Notification* cancelled_;
  std::optional<absl::Time> since_;
};

}  // namespace croupier

#endif  // CROUPIER_CLIENT_RETRIER_H_
