#ifndef CROUPIER_CLIENT_CONNECTION_RETRIER_H_
#define CROUPIER_CLIENT_CONNECTION_RETRIER_H_

#include <atomic>
#include <cstdint>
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

  // Says from when a caller has been waiting for the result, or InfiniteFuture
  // while nobody is. The patience counts only from then, so that work done
  // ahead does not give up on an outage that nobody has noticed. This is the
  // only method that another thread may call.
  void SetAwaitedSince(absl::Time time) {
    awaited_since_ = absl::ToUnixMicros(time);
  }

  // Returns where the next try of a call that prefers the primary should go.
  Route route() const {
    return refusers_.empty() && !elsewhere_ ? Route::kFirst : Route::kAny;
  }

  // Call this after any progress, so that the next failure starts the clock
  // again.
  void Reset() {
    since_.reset();
    refusers_.clear();
    elsewhere_ = false;
    cause_ = busy_ = absl::OkStatus();
  }

 private:
  absl::Status GiveUp(const absl::Status& failure) const;
  absl::Status Sleep(absl::Duration pause) const;

  const Connection& connection_;
  const absl::Notification* cancelled_;
  absl::Time deadline_ = absl::InfiniteFuture();
  std::optional<absl::Time> since_;
  std::atomic<int64_t> awaited_since_ = 0;
  // The servers that have said to try another.
  std::set<std::string> refusers_;
  // Whether a busy server has said to try another.
  bool elsewhere_ = false;
  // The last failure of a busy server, unless a connection has broken since.
  absl::Status busy_;
  // An earlier failure to report on giving up, because it says more than
  // another server's lack of the data does.
  absl::Status cause_;
};

}  // namespace croupier

#endif  // CROUPIER_CLIENT_CONNECTION_RETRIER_H_
