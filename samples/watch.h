#ifndef CROUPIER_SAMPLES_WATCH_H_
#define CROUPIER_SAMPLES_WATCH_H_

#include <atomic>
#include <chrono>
#include <functional>
#include <utility>

#include "absl/status/status.h"
#include "base/status.h"

namespace croupier {

// Tells whether the files that a partition in memory was read from are still as
// they were. Thread-safe.
class Watch {
 public:
  using Time = std::chrono::steady_clock::time_point;

  static Time Now() { return std::chrono::steady_clock::now(); }

  // `check` has passed just now.
  explicit Watch(std::function<absl::Status()> check)
      : check_(std::move(check)) {}

  // Runs the check, unless it has passed since `time`.
  absl::Status CheckSince(Time time) const {
    if (passed_.load() >= time) return absl::OkStatus();
    const Time now = Now();
    CROUPIER_RETURN_IF_ERROR(check_());
    passed_ = now;
    return absl::OkStatus();
  }

 private:
  const std::function<absl::Status()> check_;
  mutable std::atomic<Time> passed_ = Now();
};

}  // namespace croupier

#endif  // CROUPIER_SAMPLES_WATCH_H_
