#include "selector/pending_trigger.h"

#include <algorithm>

#include "absl/numeric/int128.h"
#include "base/limits.h"
#include "base/status.h"

namespace croupier {
namespace {

absl::StatusOr<int64_t> FirstTimestamp(Candidates candidates) {
  candidates.first = 0;
  candidates.end = 1;
  Scan scan(candidates, By::kTimestamp);
  CROUPIER_RETURN_IF_ERROR(scan.Next().status());
  return scan.values().front();
}

}  // namespace

absl::StatusOr<std::optional<PendingTrigger>> NextTrigger(
    const Pipeline& pipeline, const Candidates& fresh) {
  const storage::PipelineRecord& record = pipeline.record;
  const int64_t start = pipeline.Start(pipeline.triggers.size());
  if (record.every_samples() > 0 &&
      fresh.end - start >= record.every_samples()) {
    return PendingTrigger{start + record.every_samples()};
  }
  if (record.every_interval() == 0 || fresh.first >= fresh.end)
    return std::nullopt;

  const absl::int128 interval = record.every_interval();
  absl::int128 end = record.interval_end();
  if (!record.has_interval_end()) {
    CROUPIER_ASSIGN_OR_RETURN(end, FirstTimestamp(fresh));
    end += interval;
  }
  for (Scan scan(fresh, By::kTimestamp);;) {
    CROUPIER_ASSIGN_OR_RETURN(const bool more, scan.Next());
    if (!more || end >= INT64_MAX) return std::nullopt;
    const auto late = std::ranges::find_if(
        scan.values(), [&](int64_t time) { return time >= end; });
    if (late == scan.values().end()) continue;
    // The empty triggers of a long gap are capped, or one stray timestamp could
    // fire millions.
    const absl::int128 skipped =
        std::max<absl::int128>((*late - end) / interval - kMaxEmptyTriggers, 0);
    return PendingTrigger{fresh.dataset->Start(scan.partition()) +
                              scan.rows()[late - scan.values().begin()],
                          static_cast<int64_t>(std::min<absl::int128>(
                              end + (skipped + 1) * interval, INT64_MAX))};
  }
}

}  // namespace croupier
