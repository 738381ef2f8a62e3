#ifndef CROUPIER_SERVER_RUNS_RUN_HISTORY_H_
#define CROUPIER_SERVER_RUNS_RUN_HISTORY_H_

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string_view>

#include "absl/status/statusor.h"
#include "order/deal.h"
#include "proto/history.pb.h"
#include "storage/store.h"

namespace croupier {

// The history of each run. A leg is a start and a topology, from which each of
// its steps follows, so nothing is stored for a step. Where several legs have
// dealt a step, the one with the highest number has the batches that the job
// had last.
//
// Its calls may block on the disk. Thread-safe, but calls that name the same
// run must not overlap.
class RunHistory {
 public:
  using Epochs = std::span<const storage::RunRecord>;

  explicit RunHistory(RunLog& runs) : runs_(runs) {}

  // Records that a stream of a run has opened, and stores `epochs` in the same
  // write. The stream joins the leg of the job's other streams, or starts a new
  // leg. Returns the leg's number, unless the stream is no part of the history.
  absl::StatusOr<std::optional<int64_t>> Open(const v1::StreamRequest& request,
                                              const Deal& deal, Epochs epochs);

  // Returns whether Advance should see this report. Rank 0's reports, and each
  // rank's closing one, are enough to follow a job.
  static bool Wants(const v1::Progress& progress) {
    return progress.rank() == 0 || progress.closed();
  }
  absl::Status Advance(const v1::Progress& progress);

  // Records that the run jumps from the deal's start to `to`, and stores
  // `epochs` in the same write.
  absl::Status Skip(const v1::StreamRequest& request, const Deal& deal,
                    const Cursor& to, Epochs epochs);

  absl::Status List(const v1::ListLegsRequest& request,
                    v1::ListLegsResponse& response) const;
  absl::Status Find(const v1::FindStepRequest& request,
                    v1::FoundStep& found) const;

 private:
  // The legs that a report has changed, by number.
  using Changes = std::map<int64_t, storage::LegRecord>;

  // Notes that the job had got to `reached` before the leg `number` began.
  absl::Status CreditEarlier(const v1::Progress& progress, int64_t number,
                             Cursor reached, Changes& changes) const;

  RunLog& runs_;
};

}  // namespace croupier

#endif  // CROUPIER_SERVER_RUNS_RUN_HISTORY_H_
