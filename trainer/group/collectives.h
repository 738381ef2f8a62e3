#ifndef CROUPIER_TRAINER_GROUP_COLLECTIVES_H_
#define CROUPIER_TRAINER_GROUP_COLLECTIVES_H_

#include <cstdint>

#include "absl/status/status.h"

namespace croupier {

// Sums over the ranks of a job. All ranks make the same calls in the same
// order, from one thread each.
class Collectives {
 public:
  virtual ~Collectives() = default;

  // Replaces numbers in the device's memory by their sums over all ranks, as
  // work on the device's collective stream. Every rank gets the same bits.
  virtual absl::Status AllReduce(float* values, int64_t count) = 0;

  // Fails once a queued sum can no longer end.
  virtual absl::Status Check() { return absl::OkStatus(); }

  // Ends the queued sums, with any result, so that the device can drain. No
  // other call may follow.
  virtual void Abort() {}
};

}  // namespace croupier

#endif  // CROUPIER_TRAINER_GROUP_COLLECTIVES_H_
