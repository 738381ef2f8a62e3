#include "trainer/group/watchdog.h"

#include <utility>

#include "base/status.h"

namespace croupier {

Watchdog::Watchdog(Group& group,
                   std::function<void(const absl::Status&)> stuck) {
  if (group.size() == 1) return;
  thread_ = std::jthread([this, &group, stuck = std::move(stuck)] {
    // Time is counted by adding up this thread's waits, so that a job that was
    // suspended does not look late.
    constexpr absl::Duration kSlice = absl::Milliseconds(200);
    absl::Duration failed;
    absl::Duration stepping;
    for (int64_t seen = 0; !ended_.WaitForNotificationWithTimeout(kSlice);) {
      const int64_t ticks = ticks_;
      const bool same_step =
          std::exchange(seen, ticks) == ticks && ticks % 2 == 1;
      stepping = same_step ? stepping + kSlice : absl::ZeroDuration();
      absl::Status status = group.Check();
      if (!status.ok()) failed += kSlice;
      if (failed < kGrace && stepping < group.timeout() + kGrace) continue;
      status.Update(Error(absl::StatusCode::kDeadlineExceeded,
                          "a step has not ended within ",
                          absl::FormatDuration(group.timeout()),
                          " (--timeout); a rank may be stuck or cut off"));
      return stuck(status);
    }
  });
}

}  // namespace croupier
