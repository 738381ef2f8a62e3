// Where a rank stands, from its launcher's variables, and --nproc.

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
  // Among the ranks on this machine. The count is the world size if unknown.
  Topology local;
  // For Group::Join.
  std::string address;
};

absl::StatusOr<Placement> FindPlacement();

// Runs `rank_main` in so many child processes, and returns the first exit
// status that is not 0. SIGTERM and SIGINT reach them as SIGTERM, and none
// outlives the caller. Call it before gRPC starts. It returns in the children
// too, with their own status.
absl::StatusOr<int> RunRanks(
    int64_t ranks, const std::function<int(const Placement&)>& rank_main);

}  // namespace croupier

#endif  // CROUPIER_TRAINER_LAUNCH_H_
