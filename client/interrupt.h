#ifndef CROUPIER_CLIENT_INTERRUPT_H_
#define CROUPIER_CLIENT_INTERRUPT_H_

#include <functional>
#include <utility>

#include "absl/status/status.h"
#include "absl/time/time.h"

namespace croupier {

// While an InterruptScope lives, each call of the client that waits on this
// thread asks `wanted` a few times a second, and fails with CANCELLED once it
// says yes. This is how an interpreter gets to run its signal handlers.
class InterruptScope {
 public:
  explicit InterruptScope(std::function<bool()> wanted)
      : wanted_(std::move(wanted)), outer_(std::exchange(current_, this)) {}
  ~InterruptScope() { current_ = outer_; }
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;

  // Returns how long this thread may wait before it calls Check.
  static absl::Duration Slice() {
    return current_ ? absl::Milliseconds(100) : absl::InfiniteDuration();
  }

  // Fails with CANCELLED once `wanted` has said yes. The caller must hold no
  // lock, since `wanted` may run any code.
  static absl::Status Check() {
    if (!current_) return absl::OkStatus();
    current_->fired_ = current_->fired_ || current_->wanted_();
    return current_->fired_ ? absl::CancelledError("the call was interrupted")
                            : absl::OkStatus();
  }

 private:
  static inline thread_local InterruptScope* current_ = nullptr;

  const std::function<bool()> wanted_;
  InterruptScope* const outer_;
  bool fired_ = false;
};

}  // namespace croupier

#endif  // CROUPIER_CLIENT_INTERRUPT_H_
