#ifndef CROUPIER_SERVER_RUNS_RUN_HISTORY_H_
#define CROUPIER_SERVER_RUNS_RUN_HISTORY_H_

#include <cstdint>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "order/deal.h"
#include "proto/history.pb.h"
#include "storage/store.h"

namespace croupier {

// The history of each run. A leg is a start and a topology, from which each of
// its steps follows, so nothing is stored for a step. Thread-safe, and may
// block on the disk.
class RunHistory {
 public:
  explicit RunHistory(RunLog& runs) : runs_(runs) {}

  // Records that a stream of a run has opened. The stream joins the leg of the
  // job's other streams, or starts a new leg.
  absl::Status Open(const v1::StreamRequest& request, const Deal& deal);

  // Returns whether Advance should see this report. Rank 0's reports, and each
  // rank's closing one, are enough to follow a job.
  static bool Wants(const v1::Progress& progress) {
    return progress.rank() == 0 || progress.closed();
  }
  absl::Status Advance(const v1::Progress& progress);

  // Records that the run jumps from the deal's start to `to`.
  absl::Status Skip(const v1::StreamRequest& request, const Deal& deal,
                    const Cursor& to);

  absl::Status List(const v1::ListLegsRequest& request,
                    v1::ListLegsResponse& response) const;
  absl::Status Find(const v1::FindStepRequest& request,
                    v1::FoundStep& found) const;

 private:
  RunLog& runs_;
  // This mutex is held from reading legs until they have been written.
  absl::Mutex mutex_;
};

// Returns the request that streams rank 0's batches from the leg's start.
v1::StreamRequest RequestOf(const storage::LegRecord& leg);

}  // namespace croupier

#endif  // CROUPIER_SERVER_RUNS_RUN_HISTORY_H_
