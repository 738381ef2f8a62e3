// The metrics that say what `croupier status` does about each rank.

#ifndef CROUPIER_SERVER_RUNS_RANK_METRICS_H_
#define CROUPIER_SERVER_RUNS_RANK_METRICS_H_

#include <cstdint>
#include <vector>

#include "proto/croupier.pb.h"
#include "server/metrics.h"

namespace croupier {

// Each of these ranks has at most five series.
inline constexpr int64_t kMaxRanksInMetrics = 2048;

// Returns the readings of up to kMaxRanksInMetrics of the ranks, among which
// the slowest of each run come first. The labels hold the names of runs and
// sources only if `with_names` is set.
std::vector<Metrics::Reading> RankReadings(std::vector<v1::RankInfo> ranks,
                                           bool with_names);

}  // namespace croupier

#endif  // CROUPIER_SERVER_RUNS_RANK_METRICS_H_
