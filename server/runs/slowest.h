// Finding the rank that holds up the other ranks of its run.

#ifndef CROUPIER_SERVER_RUNS_SLOWEST_H_
#define CROUPIER_SERVER_RUNS_SLOWEST_H_

#include <cstdint>
#include <optional>
#include <span>

namespace croupier {

// How one rank has fared lately.
struct Pace {
  int64_t rank = 0;
  // The rank has taken `steps` in `seconds`.
  double steps = 0;
  double seconds = 0;
  // Whether the rank is surely the furthest behind.
  bool behind = false;
  // The share of its time that the rank has waited for the server or for
  // transforms, if it has reported enough time to tell.
  std::optional<double> data_share;
};

// Returns the slowest of a run's ranks, or nothing if none stands out.
//
// Among ranks that run freely, that is the one that is behind and clearly takes
// fewer steps. Ranks in lockstep all have the same rate, and count their wait
// for each other as their own step. Among those, the slowest is the one that
// clearly waits longest for data.
std::optional<int64_t> FindSlowest(std::span<const Pace> ranks);

}  // namespace croupier

#endif  // CROUPIER_SERVER_RUNS_SLOWEST_H_
