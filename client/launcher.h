#ifndef CROUPIER_CLIENT_LAUNCHER_H_
#define CROUPIER_CLIENT_LAUNCHER_H_

#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"

namespace croupier {

struct Topology {
  int64_t rank = 0;
  int64_t world_size = 1;

  friend bool operator==(const Topology&, const Topology&) = default;
};

// Fills in what is not given from the variables of torchrun, Open MPI or Slurm,
// in that order: the inner launcher of a nested pair knows the true rank. With
// no launcher the process is alone. It never guesses a rank in a larger world.
absl::StatusOr<Topology> FindTopology(std::optional<int64_t> rank = {},
                                      std::optional<int64_t> world_size = {});

// Fails unless the launcher says that all of a job's ranks are on one host.
// What needs one server cannot use `local` across hosts, where each has its
// own.
absl::Status CheckOneHost(int64_t world_size);

// Returns a rank's place among the ranks that get different batches. See
// ReaderOptions::replication.
absl::StatusOr<Topology> DataParallel(const Topology& all, int64_t replication,
                                      int64_t outer_replication);

}  // namespace croupier

#endif  // CROUPIER_CLIENT_LAUNCHER_H_
