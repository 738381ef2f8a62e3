#ifndef CROUPIER_TRAINER_GROUP_WATCHDOG_H_
#define CROUPIER_TRAINER_GROUP_WATCHDOG_H_

#include <atomic>
#include <cstdint>
#include <functional>
#include <thread>

#include "absl/synchronization/notification.h"
#include "trainer/group/group.h"

namespace croupier {

// The last resort against a hang. Behind an all-reduce that never ends, even
// launching a kernel can block, if the queue is full or the kernel has yet to
// be loaded.
class Watchdog {
 public:
  // The time that a rank gets to end by itself, with a better message.
  static constexpr absl::Duration kGrace = absl::Seconds(5);

  // Calls `stuck` once, from another thread, if the watchdog still exists
  // kGrace after the group's failure, or kGrace after a step has used up the
  // timeout.
  Watchdog(Group& group, std::function<void(const absl::Status&)> stuck);
  ~Watchdog() { ended_.Notify(); }

  // Must be called before and after each step.
  void Tick() { ++ticks_; }

 private:
  std::atomic<int64_t> ticks_ = 0;
  absl::Notification ended_;
  std::jthread thread_;
};

}  // namespace croupier

#endif  // CROUPIER_TRAINER_GROUP_WATCHDOG_H_
