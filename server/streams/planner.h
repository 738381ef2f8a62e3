#ifndef CROUPIER_SERVER_STREAMS_PLANNER_H_
#define CROUPIER_SERVER_STREAMS_PLANNER_H_

#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "engine/partition_cache.h"
#include "engine/stream_plan.h"
#include "order/deal.h"
#include "proto/croupier.pb.h"
#include "server/runs/run_history.h"
#include "sources/order_cache.h"
#include "storage/store.h"

namespace croupier {

// Checks stream requests and pins what they leave open. Thread-safe.
class Planner {
 public:
  Planner(Store& store, const PartitionCache& cache)
      : store_(store), cache_(cache), history_(store.runs()) {}

  // May block on the disk. A refused request leaves its run as it was.
  absl::StatusOr<StreamPlan> Plan(const v1::StreamRequest& request);

  RunHistory& history() { return history_; }

 private:
  absl::Status Record(const v1::StreamRequest& request, const StreamPlan& plan,
                      bool new_epoch, bool bound);
  absl::StatusOr<std::shared_ptr<const Source>> FindSource(
      std::string_view name, const std::optional<Cursor>& cursor) const;
  absl::StatusOr<std::shared_ptr<const Source>> FollowPipeline(
      const v1::StreamRequest& request, Cursor& start,
      int64_t& first_epoch) const;
  absl::Status CheckSource(const Source& source, const Fingerprint& identity,
                           int64_t length, std::string_view owner) const;
  // Checks the request against its run, and sets `start`'s length from the run
  // unless the length is `bound`. Returns whether the run already has a record
  // of this epoch. `source` is null for a pipeline, whose triggers settle the
  // length.
  absl::StatusOr<bool> JoinRun(const v1::StreamRequest& request,
                               const Source* source, bool bound, Cursor& start);

  Store& store_;
  const PartitionCache& cache_;

  // This mutex is held from reading a run until it has been written.
  absl::Mutex runs_mutex_;

  RunHistory history_;
  OrderCache orders_;
};

}  // namespace croupier

#endif  // CROUPIER_SERVER_STREAMS_PLANNER_H_
