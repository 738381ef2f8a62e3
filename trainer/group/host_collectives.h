#ifndef CROUPIER_TRAINER_GROUP_HOST_COLLECTIVES_H_
#define CROUPIER_TRAINER_GROUP_HOST_COLLECTIVES_H_

#include <memory>

#include "trainer/device.h"
#include "trainer/group/collectives.h"
#include "trainer/group/group.h"

namespace croupier {

// Sums through rank 0's host, in order of rank. It works with any device, but
// blocks, so nothing overlaps it. Its largest sum has `most` numbers.
absl::StatusOr<std::unique_ptr<Collectives>> MakeHostCollectives(Device& device,
                                                                 Group& group,
                                                                 int64_t most);

}  // namespace croupier

#endif  // CROUPIER_TRAINER_GROUP_HOST_COLLECTIVES_H_
