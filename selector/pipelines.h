#ifndef CROUPIER_SELECTOR_PIPELINES_H_
#define CROUPIER_SELECTOR_PIPELINES_H_

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <thread>

#include "absl/base/thread_annotations.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "base/thread_pool.h"
#include "engine/partition_cache.h"
#include "selector/strategy_config.h"
#include "storage/store.h"

namespace croupier {

// Creates pipelines and fires their triggers: by call, and by itself when
// samples arrive. Thread-safe. Its calls block on the disk.
class Pipelines {
 public:
  using Cancelled = std::function<bool()>;

  Pipelines(Store& store, PartitionCache& cache);
  ~Pipelines();

  // Returns the queue on which a pipeline's changes take turns. Create,
  // Trigger, Fire and WithTemplate must run on it.
  TaskQueue QueueOf(const std::string& name) { return {pool_, name}; }

  absl::StatusOr<std::shared_ptr<const Pipeline>> Create(
      storage::PipelineRecord record);
  absl::Status Delete(const std::string& name, const std::string& request_id);

  // Runs `call`. If no pipeline has the name, the oldest template first takes
  // it, and is a template again if `call` fails.
  absl::Status WithTemplate(const std::string& name,
                            absl::FunctionRef<absl::Status()> call);

  // Fires the triggers that are due, and then one more over all the samples
  // that have arrived. Returns the number of that last trigger.
  absl::StatusOr<int64_t> Trigger(const std::string& name,
                                  const std::string& request_id,
                                  const Cancelled& cancelled);

  // Fires one trigger, which sees the dataset's first `arrived` samples, and
  // stores `pipeline` with that trigger added.
  absl::Status Fire(Pipeline pipeline, int64_t arrived,
                    const std::string& request_id, const Cancelled& cancelled);

  // Returns why the pipeline's last due trigger did not fire, or OK.
  absl::Status Fault(const Pipeline& pipeline) const;

 private:
  // The state of a pipeline's rule for firing triggers by itself.
  struct Progress {
    // The dataset's length at the last check that found no trigger due.
    int64_t seen = -1;
    absl::Status fault;
    // The pipeline as it was at the last check, and whether another is queued.
    std::shared_ptr<const Pipeline> checked;
    bool queued = false;
    // After a fault, the next check waits until this time.
    absl::Time retry = absl::InfinitePast();
  };

  // Fires up to `most` of the triggers that are due.
  absl::Status CatchUp(const std::string& name, int64_t most,
                       const Cancelled& cancelled);
  absl::Status Expire(const Pipeline& pipeline);
  // Expires a pipeline's old selections, and fires some of its due triggers.
  void Check(uint64_t id, const std::string& name);
  // Queues a check of each pipeline that needs one, whenever the catalog
  // changes.
  void Watch();

  Store& store_;
  PartitionCache& cache_;

  mutable absl::Mutex mutex_;

  std::map<uint64_t, Progress> progress_ ABSL_GUARDED_BY(mutex_);
  bool changed_ ABSL_GUARDED_BY(mutex_) = true;
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;

  ThreadPool pool_{8};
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
