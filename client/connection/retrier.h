#ifndef CROUPIER_CLIENT_CONNECTION_RETRIER_H_
#define CROUPIER_CLIENT_CONNECTION_RETRIER_H_

#include <optional>
#include <set>
#include <string>

#include "absl/synchronization/notification.h"
#include "absl/time/time.h"
#include "client/connection/connection.h"

namespace croupier {

// Decides whether to try a failed call again, and paces the tries.
class Retrier {
 public:
  // A notification on `cancelled` ends the tries.
  explicit Retrier(const Connection& connection,
                   const absl::Notification* cancelled = nullptr)
      : connection_(connection), cancelled_(cancelled) {}

  // Waits and returns OK to try again, or returns the error to give up with.
  absl::Status After(const absl::Status& failure);

  // Sets when to stop waiting for a trigger that has yet to fire. By default
  // the wait has no end.
  void StopWaitingAt(absl::Time deadline) { deadline_ = deadline; }

  // Returns where the next try of a call that prefers the primary should go.
  Route route() const {
    return refusers_.empty() ? Route::kFirst : Route::kAny;
  }

  // Call this after any progress, so that the next failure starts the clock
  // again.
  void Reset() {
    since_.reset();
    refusers_.clear();
    cause_ = absl::OkStatus();
  }

 private:
  absl::Status GiveUp(const absl::Status& failure) const;
  absl::Status Sleep(absl::Duration pause) const;

  const Connection& connection_;
  const absl::Notification* cancelled_;
  absl::Time deadline_ = absl::InfiniteFuture();
  std::optional<absl::Time> since_;
  // The servers that have said to try another.
  std::set<std::string> refusers_;
  // An earlier failure to report on giving up, because it says more than
  // another server's lack of the data does.
  absl::Status cause_;
};

}  // namespace croupier

#endif  // CROUPIER_CLIENT_CONNECTION_RETRIER_H_
