#ifndef CROUPIER_SERVER_STREAMS_PLANNER_H_
#define CROUPIER_SERVER_STREAMS_PLANNER_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/partition_cache.h"
#include "engine/stream_plan.h"
#include "order/deal.h"
#include "proto/croupier.pb.h"
#include "server/runs/change_agreement.h"
#include "server/runs/run_history.h"
#include "sources/order_cache.h"
#include "storage/store.h"

namespace croupier {

// Checks stream requests and pins what they leave open. Its calls may block on
// the disk, and one that is refused leaves its run as it was. Thread-safe, but
// calls that name the same run must not overlap.
class Planner {
 public:
  struct Opened {
    StreamPlan plan;
    // The stream's leg in its run's history, if it has one.
    std::optional<int64_t> leg;
  };

  Planner(Store& store, const PartitionCache& cache);

  // Returns the id under which this server takes its share in a pool.
  uint64_t server_id() const { return server_id_; }

  // Plans a stream's order, which nobody is to read, and stores nothing.
  absl::StatusOr<StreamPlan> Plan(const v1::StreamRequest& request);

  // Plans a stream, and records it in its run.
  absl::StatusOr<Opened> Open(const v1::StreamRequest& request);

  // Returns the cursor `steps` steps after the request's start, and records the
  // jump in the request's run.
  absl::StatusOr<Cursor> Skip(v1::StreamRequest request, int64_t steps);

  // These three answer the calls of their names, and store nothing.
  absl::Status FindStep(const v1::FindStepRequest& request,
                        v1::FoundStep& found) const;
  absl::StatusOr<v1::CursorInfo> Reweight(const v1::ReweightRequest& request);
  absl::StatusOr<v1::CursorInfo> DescribeCursor(
      const v1::DescribeCursorRequest& request);

  RunHistory& history() { return history_; }

 private:
  // The epochs that a call is the first to reach.
  struct NewEpochs {
    std::vector<storage::RunRecord> records;
    // Whether the call has chosen the length of one of them, which the other
    // ranks can learn only from the run.
    bool pinned = false;

    // Returns the call's outcome, given that of storing its records.
    absl::Status Outcome(const absl::Status& stored) const;
  };

  absl::StatusOr<StreamPlan> Plan(const v1::StreamRequest& request,
                                  NewEpochs& epochs);
  bool Records(const v1::StreamRequest& request) const {
    return !request.run().empty() && !store_.read_only();
  }
  // Checks `cursor`, unless it is null, and gives it the source's own identity
  // in place of a former one.
  absl::StatusOr<std::shared_ptr<const Source>> FindSource(
      std::string_view name, Cursor* cursor) const;
  // Like FindSource, but says so if the name is that of a pipeline.
  absl::StatusOr<std::shared_ptr<const Source>> FindFixed(std::string_view name,
                                                          Cursor* cursor) const;
  absl::StatusOr<std::shared_ptr<const Source>> FollowPipeline(
      const v1::StreamRequest& request, Cursor& start,
      int64_t& first_epoch) const;
  // Checks the request against its run, and sets `start`'s length from the run
  // unless the length is `bound`. Returns whether the run already has the right
  // record of this epoch. `source` is null for a pipeline, whose triggers
  // settle the length.
  absl::StatusOr<bool> JoinRun(const v1::StreamRequest& request,
                               const Source* source, bool bound, Cursor& start);

  Store& store_;
  const PartitionCache& cache_;
  const uint64_t server_id_;

  RunHistory history_;
  ChangeAgreement agreement_;
  OrderCache orders_;
};

}  // namespace croupier

#endif  // CROUPIER_SERVER_STREAMS_PLANNER_H_
