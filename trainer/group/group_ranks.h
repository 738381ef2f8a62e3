// The two sides of a Group: LeadGroup is for rank 0, and FollowGroup for every
// other rank.

#ifndef CROUPIER_TRAINER_GROUP_GROUP_RANKS_H_
#define CROUPIER_TRAINER_GROUP_GROUP_RANKS_H_

#include <memory>
#include <string>

#include "trainer/group/group.h"

namespace croupier {

absl::StatusOr<std::unique_ptr<Group>> LeadGroup(Topology topology,
                                                 const std::string& address,
                                                 absl::Duration timeout);
std::unique_ptr<Group> FollowGroup(Topology topology,
                                   const std::string& address,
                                   absl::Duration timeout);

}  // namespace croupier

#endif  // CROUPIER_TRAINER_GROUP_GROUP_RANKS_H_
