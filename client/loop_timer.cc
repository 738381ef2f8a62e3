#include "client/loop_timer.h"

#include <algorithm>

namespace croupier {

// Another thread may have switched since the caller read the clock, so `now`
// can lie before `since_`, here and in Read.
void LoopTimer::Switch(Activity next, Clock::time_point now) {
  absl::MutexLock lock(mutex_);
  now = std::max(now, since_);
  spent_[static_cast<int>(current_)] += now - since_;
  current_ = next;
  since_ = now;
}

void LoopTimer::Replace(const v1::TimeSplit& seconds) {
  absl::MutexLock lock(mutex_);
  replacement_ = seconds;
}

v1::TimeSplit LoopTimer::Read(Clock::time_point now) const {
  absl::MutexLock lock(mutex_);
  if (replacement_) return *replacement_;
  auto spent = spent_;
  spent[static_cast<int>(current_)] += std::max(now, since_) - since_;
  auto seconds_of = [&](Activity activity) {
    return std::chrono::duration<double>(spent[static_cast<int>(activity)])
        .count();
  };
  v1::TimeSplit seconds;
  seconds.set_waiting(seconds_of(Activity::kWaiting));
  seconds.set_transforming(seconds_of(Activity::kTransforming));
  seconds.set_stepping(seconds_of(Activity::kStepping));
  return seconds;
}

}  // namespace croupier
