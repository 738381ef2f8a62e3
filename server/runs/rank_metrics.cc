#include "server/runs/rank_metrics.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "proto/run_id.h"

namespace croupier {

std::vector<Metrics::Reading> RankReadings(std::vector<v1::RankInfo> ranks,
                                           bool with_names) {
  const int64_t shown =
      std::min<int64_t>(std::ssize(ranks), kMaxRanksInMetrics);
  std::vector<Metrics::Reading> readings = {
      {"croupier_ranks_left_out", "Active ranks that have no series.",
       static_cast<double>(std::ssize(ranks) - shown)}};
  std::ranges::stable_partition(ranks, &v1::RankInfo::slowest);
  ranks.resize(shown);
  for (const v1::RankInfo& rank : ranks) {
    Metrics::Labels labels = {{"run_id", RunId(rank.run())},
                              {"rank", absl::StrCat(rank.rank())}};
    if (with_names)
      labels.insert({{"run", rank.run()}, {"source", rank.source()}});
    readings.push_back({"croupier_rank_slowest",
                        "1 for the rank that holds up the others of its run.",
                        rank.slowest() ? 1.0 : 0.0, labels});
    readings.push_back({"croupier_rank_samples_per_second",
                        "A rank's rate over about the last ten seconds.",
                        rank.samples_per_second(), labels});
    if (!rank.has_time_shares()) continue;
    const v1::TimeSplit& shares = rank.time_shares();
    for (const auto& [activity, share] :
         {std::pair("waiting", shares.waiting()),
          {"transforming", shares.transforming()},
          {"stepping", shares.stepping()}}) {
      labels["activity"] = activity;
      readings.push_back({"croupier_rank_time_share",
                          "Where a rank's last ten seconds or so went.", share,
                          labels});
    }
  }
  return readings;
}

}  // namespace croupier
