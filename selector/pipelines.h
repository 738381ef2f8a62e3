#ifndef CROUPIER_SELECTOR_PIPELINES_H_
#define CROUPIER_SELECTOR_PIPELINES_H_

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <thread>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "engine/partition_cache.h"
#include "selector/strategy_config.h"
#include "storage/store.h"

namespace croupier {

// Creates pipelines and fires their triggers: by call, and on a thread of its
// own when samples arrive. Thread-safe. Its calls block on the disk.
class Pipelines {
 public:
  using Cancelled = std::function<bool()>;

  // A lock is the sole right to change one pipeline. It lasts until it is
  // destroyed.
  class Lock {
   public:
    Lock(Pipelines& pipelines, std::string name);
    Lock(const Lock&) = delete;
    Lock& operator=(const Lock&) = delete;
    ~Lock();

   private:
    Pipelines& pipelines_;
    const std::string name_;
  };

  Pipelines(Store& store, PartitionCache& cache);
  ~Pipelines();

  absl::StatusOr<std::shared_ptr<const Pipeline>> Create(
      storage::PipelineRecord record);
  absl::Status Delete(const std::string& name);

  // Fires the triggers that are due, and then one more over all the samples
  // that have arrived. Returns the number of that last trigger.
  absl::StatusOr<int64_t> Trigger(const std::string& name,
                                  const std::string& request_id,
                                  const Cancelled& cancelled);

  // Fires one trigger, which sees the dataset's first `arrived` samples, and
  // stores `pipeline` with that trigger added. The caller holds the pipeline's
  // Lock.
  absl::Status Fire(const Lock& pipeline_lock, Pipeline pipeline,
                    int64_t arrived, const std::string& request_id,
                    const Cancelled& cancelled);

  // Returns why the pipeline's last due trigger did not fire, or OK.
  absl::Status Fault(const Pipeline& pipeline) const;

 private:
  // The state of a pipeline's rule for firing triggers by itself.
  struct Progress {
    // The dataset's length at the last check that found no trigger due.
    int64_t seen = -1;
    absl::Status fault;
  };

  // Fires up to `most` of the triggers that are due.
  absl::Status CatchUp(const Lock& pipeline_lock, const std::string& name,
                       int64_t most, const Cancelled& cancelled);
  absl::Status Expire(const Pipeline& pipeline);
  void Watch();

  Store& store_;
  PartitionCache& cache_;

  mutable absl::Mutex mutex_;
  std::set<std::string> busy_ ABSL_GUARDED_BY(mutex_);
  std::map<uint64_t, Progress> progress_ ABSL_GUARDED_BY(mutex_);
  bool changed_ ABSL_GUARDED_BY(mutex_) = true;
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;

  std::jthread watcher_;
};

// Returns the window of a trigger that sees the dataset's first `arrived`
// samples.
absl::StatusOr<Candidates> WindowOf(const Store& store,
                                    const Pipeline& pipeline,
                                    const StrategyConfig& config,
                                    int64_t trigger, int64_t arrived);

}  // namespace croupier

#endif  // CROUPIER_SELECTOR_PIPELINES_H_
