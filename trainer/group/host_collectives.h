#ifndef CROUPIER_TRAINER_GROUP_HOST_COLLECTIVES_H_
#define CROUPIER_TRAINER_GROUP_HOST_COLLECTIVES_H_

#include <memory>

#include "trainer/device.h"
#include "trainer/group/collectives.h"
#include "trainer/group/group.h"

namespace croupier {

// Returns collectives that sum through rank 0's host, in order of rank. They
// work with any device, but they block, so no other work overlaps a sum. `most`
// is the largest count that AllReduce will be given.
absl::StatusOr<std::unique_ptr<Collectives>> MakeHostCollectives(Device& device,
                                                                 Group& group,
                                                                 int64_t most);

}  // namespace croupier

#endif  // CROUPIER_TRAINER_GROUP_HOST_COLLECTIVES_H_
