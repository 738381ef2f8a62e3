// Finding a rank's place in its job from the launcher's variables, and starting
// ranks for --nproc.

#ifndef CROUPIER_TRAINER_LAUNCH_H_
#define CROUPIER_TRAINER_LAUNCH_H_

#include <cstdint>
#include <functional>
#include <string>

#include "absl/status/statusor.h"
#include "client/launcher.h"

namespace croupier {

struct Placement {
  Topology topology;
  // The rank's place among the ranks on this machine. If their number is
  // unknown, the job's world size stands in for it.
  Topology local;
  // The address to pass to Group::Join.
  std::string address;
};

absl::StatusOr<Placement> FindPlacement();

// Runs `rank_main` in `ranks` child processes, and returns the first exit
// status that is not 0. SIGTERM and SIGINT reach the children as SIGTERM, and
// no child outlives the caller. Must be called before gRPC starts. RunRanks
// also returns in each child, with that child's own status.
absl::StatusOr<int> RunRanks(
    int64_t ranks, const std::function<int(const Placement&)>& rank_main);

}  // namespace croupier

#endif  // CROUPIER_TRAINER_LAUNCH_H_
