#ifndef CROUPIER_TRAINER_AWAIT_H_
#define CROUPIER_TRAINER_AWAIT_H_

#include <algorithm>
#include <string_view>
#include <thread>

#include "absl/functional/function_ref.h"
#include "absl/time/clock.h"
#include "base/status.h"
#include "trainer/device.h"

namespace croupier {

// Polls until `done` returns true or fails, or until the timeout. The device's
// own waits cannot be used, since a collective that has lost a rank may never
// end.
inline absl::Status Await(absl::FunctionRef<absl::StatusOr<bool>()> done,
                          absl::Duration timeout, std::string_view what) {
  const absl::Time start = absl::Now();
  while (true) {
    CROUPIER_ASSIGN_OR_RETURN(const bool finished, done());
    if (finished) return absl::OkStatus();
    const absl::Duration waited = absl::Now() - start;
    if (waited > timeout) {
      return Error(absl::StatusCode::kDeadlineExceeded, "gave up on ", what,
                   " after ", absl::FormatDuration(timeout),
                   " (--timeout); a rank may be stuck or cut off");
    }
    if (waited < absl::Milliseconds(2)) {
      std::this_thread::yield();
    } else {
      absl::SleepFor(std::min(waited / 20, absl::Milliseconds(10)));
    }
  }
}

}  // namespace croupier

#endif  // CROUPIER_TRAINER_AWAIT_H_
