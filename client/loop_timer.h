#ifndef CROUPIER_CLIENT_LOOP_TIMER_H_
#define CROUPIER_CLIENT_LOOP_TIMER_H_

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>

#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"
#include "proto/croupier.pb.h"

namespace croupier {

// Adds up the time that a training loop spends in each activity. Thread-safe.
class LoopTimer {
 public:
  using Clock = std::chrono::steady_clock;

  // The timer starts idle, and idle time is not counted.
  enum class Activity : uint8_t { kIdle, kWaiting, kTransforming, kStepping };

  // Ends the current activity, and begins `next`.
  void Switch(Activity next, Clock::time_point now = Clock::now());

  // Makes Read return `seconds` from now on, whatever the timer measures.
  void Replace(const v1::TimeSplit& seconds);

  // Returns the seconds spent in each activity. The current one counts too, so
  // that a loop that hangs shows where it does.
  v1::TimeSplit Read(Clock::time_point now = Clock::now()) const;

 private:
  mutable absl::Mutex mutex_;
  Activity current_ ABSL_GUARDED_BY(mutex_) = Activity::kIdle;
  Clock::time_point since_ ABSL_GUARDED_BY(mutex_);
  // The time in each activity up to `since_`.
  std::array<Clock::duration, 4> spent_ ABSL_GUARDED_BY(mutex_) = {};
  std::optional<v1::TimeSplit> replacement_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace croupier

#endif  // CROUPIER_CLIENT_LOOP_TIMER_H_
