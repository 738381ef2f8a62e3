#ifndef CROUPIER_SERVER_STREAMS_PLANNER_H_
#define CROUPIER_SERVER_STREAMS_PLANNER_H_

#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "engine/partition_cache.h"
#include "order/deal.h"
#include "order/epoch_order.h"
#include "proto/croupier.pb.h"
#include "server/runs/run_history.h"
#include "sources/source_order.h"
#include "storage/store.h"

namespace croupier {

// Everything that a stream will send follows from this.
struct StreamPlan {
  DatasetView view;
  Deal deal;
  // The batches of this worker.
  int64_t batches;
  // Null for a mixture, which has `mix`.
  std::shared_ptr<const EpochOrder> order;
  // Where in `order` the epoch's position 0 lies.
  int64_t offset = 0;
  std::shared_ptr<const MixOrder> mix;
};

// Checks stream requests and pins what they leave open. Thread-safe.
class Planner {
 public:
  Planner(Store& store, const PartitionCache& cache)
      : store_(store), cache_(cache), legs_(store.runs()) {}

  // May block on the disk. A refused request leaves its run as it was.
  absl::StatusOr<StreamPlan> Plan(const v1::StreamRequest& request);

  Legs& legs() { return legs_; }

 private:
  // These check that the windows fit, and set the plan's order.
  absl::Status Order(const Cursor& start, int64_t first_epoch,
                     StreamPlan& plan);
  absl::Status OrderMixture(const Cursor& start, StreamPlan& plan);
  absl::Status Record(const v1::StreamRequest& request, const StreamPlan& plan,
                      bool new_epoch, bool bound);
  absl::StatusOr<std::shared_ptr<const Dataset>> FindSource(
      std::string_view name, const std::optional<Cursor>& cursor) const;
  absl::StatusOr<std::shared_ptr<const Dataset>> FollowPipeline(
      const v1::StreamRequest& request, Cursor& start,
      int64_t& first_epoch) const;
  absl::Status CheckSource(const Dataset& dataset, const Fingerprint& identity,
                           int64_t length, std::string_view owner) const;
  // Settles `start`'s length, unless that is `bound`. Returns whether the run
  // has it for this epoch.
  // `dataset` is null for a pipeline, whose triggers settle it.
  absl::StatusOr<bool> JoinRun(const v1::StreamRequest& request,
                               const Dataset* dataset, bool bound,
                               Cursor& start);

  Store& store_;
  const PartitionCache& cache_;

  // Held from reading a run until it has been written.
  absl::Mutex runs_mutex_;

  Legs legs_;
  Orders orders_;
};

}  // namespace croupier

#endif  // CROUPIER_SERVER_STREAMS_PLANNER_H_
