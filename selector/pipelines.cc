#include "selector/pipelines.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/time/clock.h"
#include "base/names.h"
#include "base/status.h"
#include "order/permutation.h"
#include "samples/schema.h"
#include "selector/pending_trigger.h"
#include "selector/select_call.h"
#include "storage/deletion.h"

namespace croupier {
namespace {

// The watcher fires at most this many triggers of one pipeline in a row. Then
// the other pipelines, and the calls that wait for this one, have a turn.
constexpr int64_t kTriggersAtOnce = 4;
constexpr absl::Duration kRetryPause = absl::Seconds(1);

absl::Status CheckSettings(const storage::PipelineRecord& record) {
  CROUPIER_RETURN_IF_ERROR(CheckName("pipeline id", record.name()));
  if (std::ssize(record.name()) > kMaxPipelineIdBytes ||
      record.name().find('/') != std::string::npos) {
    return Invalid("a pipeline's id has at most ", kMaxPipelineIdBytes,
                   " bytes, and no slash");
  }
  if (record.every_samples() != 0 && record.every_interval() != 0) {
    return Invalid("triggers fire by samples or by an interval, not both");
  }
  for (const absl::Status& status :
       {CheckName("dataset name", record.dataset()),
        CheckRange("workers", record.workers(), 1, kMaxWorldSize),
        CheckRange("every samples", record.every_samples(), 0, INT64_MAX),
        CheckRange("every interval", record.every_interval(), 0, INT64_MAX),
        CheckRange("keep", record.keep(), 0, INT64_MAX),
        CheckRange("epochs", record.epochs(), 1, kMaxEpochsOfSelection)}) {
    CROUPIER_RETURN_IF_ERROR(status);
  }
  return absl::OkStatus();
}

// Fails if a source has, or would get, a name that belongs to the pipeline.
absl::Status CheckNamesFree(const Catalog& catalog,
                            const storage::PipelineRecord& record) {
  const std::string own = absl::StrCat(kPipelinePrefix, record.name());
  std::vector<std::string> names = {record.dataset()};
  if (catalog.Find(own).ok()) names.push_back(own);
  for (const auto& next : catalog.List(own + "/", 1))
    names.push_back(next->name());
  for (const std::string& name : names) {
    if (name == own || name.starts_with(own + "/"))
      return Error(absl::StatusCode::kAlreadyExists, "the source ", Quote(name),
                   " has a name that the pipeline needs");
  }
  return absl::OkStatus();
}

bool SameSettings(storage::PipelineRecord stored,
                  const storage::PipelineRecord& given) {
  stored.clear_interval_end();
  stored.clear_informed();
  stored.clear_last_call();
  stored.clear_first_seed();
  stored.clear_triggers_after_last_call();
  return stored.SerializeAsString() == given.SerializeAsString();
}

}  // namespace

absl::StatusOr<Candidates> WindowOf(const Store& store,
                                    const Pipeline& pipeline,
                                    const StrategyConfig& config,
                                    int64_t trigger, int64_t arrived) {
  Candidates window = {.store = &store,
                       .first = pipeline.Start(config.WindowStart(trigger)),
                       .end = arrived};
  CROUPIER_ASSIGN_OR_RETURN(window.dataset, store.catalog().FindPartitioned(
                                                pipeline.record.dataset()));
  // The pipeline was deleted with its dataset, and another dataset has taken
  // the name.
  if (window.dataset->samples() < arrived)
    return Error(absl::StatusCode::kNotFound, pipeline.DisplayName(),
                 " has been deleted");
  window.pipeline = std::make_shared<const Pipeline>(pipeline);
  return window;
}

Pipelines::Pipelines(Store& store, PartitionCache& cache)
    : store_(store), cache_(cache) {
  if (store.read_only()) return;
  store.catalog().Watch([this] {
    absl::MutexLock lock(mutex_);
    changed_ = true;
  });
  watcher_ = std::jthread([this] { Watch(); });
}

Pipelines::~Pipelines() {
  store_.catalog().Watch(nullptr);
  absl::MutexLock lock(mutex_);
  stopping_ = true;
}

absl::StatusOr<std::shared_ptr<const Pipeline>> Pipelines::Create(
    storage::PipelineRecord record) {
  if (record.workers() == 0) record.set_workers(1);
  if (record.epochs() == 0) record.set_epochs(1);
  CROUPIER_RETURN_IF_ERROR(CheckSettings(record));
  CROUPIER_ASSIGN_OR_RETURN(const StrategyConfig config,
                            StrategyConfig::Parse(record.strategy()));
  if (const auto existing = store_.catalog().FindPipeline(record.name());
      existing.ok()) {
    if (SameSettings((*existing)->record, record)) return *existing;
    return Error(absl::StatusCode::kAlreadyExists, (*existing)->DisplayName(),
                 " exists already, with other settings");
  }
  CROUPIER_RETURN_IF_ERROR(CheckNamesFree(store_.catalog(), record));
  if (absl::IsNotFound(store_.catalog().Find(record.dataset()).status())) {
    v1::Schema schema;
    schema.set_labels(v1::Schema::INTEGER_LABELS);
    schema.set_timestamps(true);
    CROUPIER_ASSIGN_OR_RETURN(
        const auto ingest,
        store_.datasets().BeginIngest({record.dataset(), schema}));
    CROUPIER_RETURN_IF_ERROR(ingest->Commit().status());
  }
  CROUPIER_ASSIGN_OR_RETURN(const auto dataset,
                            FindDataset(store_, record.dataset()));
  if (record.every_interval() > 0 && !dataset->schema().timestamps()) {
    return Conflict("an interval needs timestamps, and ",
                    dataset->DisplayName(), " has none");
  }
  // A dry run on no samples fails if the strategy needs a column that the
  // dataset lacks.
  CROUPIER_ASSIGN_OR_RETURN(const Candidates none,
                            WindowOf(store_, {0, record}, config, 0, 0));
  CROUPIER_RETURN_IF_ERROR(config.strategy({none, INT64_MAX, 0, 0}).status());
  return store_.pipelines().Create(record);
}

absl::Status Pipelines::Delete(const std::string& name,
                               const std::string& request_id) {
  CROUPIER_ASSIGN_OR_RETURN(const auto ids,
                            DeletePipeline(store_, name, request_id));
  cache_.Forget(ids);
  return absl::OkStatus();
}

absl::Status Pipelines::WithTemplate(const std::string& name,
                                     absl::FunctionRef<absl::Status()> call) {
  if (store_.catalog().FindPipeline(name).ok() || store_.read_only())
    return call();
  storage::PipelineRecord wanted;
  wanted.set_name(name);
  CROUPIER_RETURN_IF_ERROR(CheckNamesFree(store_.catalog(), wanted));
  CROUPIER_ASSIGN_OR_RETURN(const auto taken,
                            store_.pipelines().TakeTemplate(name));
  absl::Status status = call();
  if (taken && !status.ok())
    store_.pipelines().ReturnTemplate(name, *taken).IgnoreError();
  return status;
}

absl::StatusOr<int64_t> Pipelines::Trigger(const std::string& name,
                                           const std::string& request_id,
                                           const Cancelled& cancelled) {
  if (!request_id.empty())
    CROUPIER_RETURN_IF_ERROR(CheckName("request id", request_id));

  CROUPIER_RETURN_IF_ERROR(CatchUp(name, INT64_MAX, cancelled));
  CROUPIER_ASSIGN_OR_RETURN(const auto pipeline,
                            store_.catalog().FindPipeline(name));
  CROUPIER_ASSIGN_OR_RETURN(const auto earlier, store_.pipelines().FindTrigger(
                                                    *pipeline, request_id));
  if (earlier) return *earlier;
  CROUPIER_ASSIGN_OR_RETURN(const auto dataset,
                            store_.catalog().Find(pipeline->record.dataset()));
  CROUPIER_RETURN_IF_ERROR(
      Fire(*pipeline, dataset->samples(), request_id, cancelled));
  return pipeline->triggers.size();
}

absl::Status Pipelines::Fire(Pipeline pipeline, int64_t arrived,
                             const std::string& request_id,
                             const Cancelled& cancelled) {
  const std::string name = pipeline.record.name();
  const int64_t trigger = pipeline.triggers.size();
  if (pipeline.record.is_template())
    return Conflict(pipeline.DisplayName(),
                    " is a template, and fires no triggers until a call of "
                    "Modyn's has taken it");
  CROUPIER_ASSIGN_OR_RETURN(const StrategyConfig config,
                            StrategyConfig::Parse(pipeline.record.strategy()));
  CROUPIER_ASSIGN_OR_RETURN(
      Candidates window, WindowOf(store_, pipeline, config, trigger, arrived));
  window.cancelled = cancelled;
  if (trigger > 0) {
    CROUPIER_ASSIGN_OR_RETURN(
        window.memory, store_.catalog().Find(SelectionName(name, trigger - 1)));
  }
  CROUPIER_ASSIGN_OR_RETURN(uint64_t seed,
                            pipeline.record.has_seed()
                                ? pipeline.record.seed()
                                : store_.pipelines().DefaultSeed());
  if (trigger == 0) pipeline.record.set_first_seed(seed);
  seed = HashKey({seed, static_cast<uint64_t>(trigger)});
  CROUPIER_ASSIGN_OR_RETURN(
      const Draw draw, config.strategy({window, trigger, config.limit, seed}));

  storage::SelectionRecord record;
  record.set_name(SelectionName(name, trigger));
  record.set_pipeline(name);
  CROUPIER_ASSIGN_OR_RETURN(const auto writer,
                            store_.selections().Begin(window.dataset, record));
  CROUPIER_RETURN_IF_ERROR(Take(window, draw, seed, *writer));
  if (const Downsampler& down = config.DownsamplerAt(trigger);
      down.name == "RS2" && writer->samples() > 0) {
    writer->record().set_epoch_samples(
        std::max<int64_t>(down.ratio.Of(writer->samples()), 1));
    writer->record().set_epochs_overlap(down.with_replacement);
  }
  CROUPIER_RETURN_IF_ERROR(
      writer->Commit({{std::move(pipeline), arrived, request_id}}).status());
  // The trigger has fired even if the expiry fails, and the watcher tries that
  // again.
  if (const auto after = store_.catalog().FindPipeline(name); after.ok())
    Expire(**after).IgnoreError();
  return absl::OkStatus();
}

// Deletes the selections that are no longer kept. It deletes the oldest first,
// so that a search down from the newest finds all that a crash has left.
absl::Status Pipelines::Expire(const Pipeline& pipeline) {
  auto name = [&](int64_t trigger) {
    return SelectionName(pipeline.record.name(), trigger);
  };
  int64_t trigger = pipeline.oldest_kept();
  while (trigger > 0 && store_.catalog().Find(name(trigger - 1)).ok())
    --trigger;
  for (; trigger < pipeline.oldest_kept(); ++trigger) {
    CROUPIER_ASSIGN_OR_RETURN(const auto ids,
                              DeleteSource(store_, name(trigger)));
    cache_.Forget(ids);
  }
  return absl::OkStatus();
}

absl::Status Pipelines::CatchUp(const std::string& name, int64_t most,
                                const Cancelled& cancelled) {
  for (int64_t fired = 0; fired < most; ++fired) {
    CROUPIER_ASSIGN_OR_RETURN(const auto pipeline,
                              store_.catalog().FindPipeline(name));
    Candidates fresh = {.store = &store_, .cancelled = cancelled};
    CROUPIER_ASSIGN_OR_RETURN(fresh.dataset, store_.catalog().FindPartitioned(
                                                 pipeline->record.dataset()));
    fresh.end = fresh.dataset->samples();
    {
      absl::MutexLock lock(mutex_);
      fresh.first = std::max(progress_[pipeline->id].seen,
                             pipeline->Start(pipeline->triggers.size()));
    }
    CROUPIER_ASSIGN_OR_RETURN(const std::optional<PendingTrigger> due,
                              NextTrigger(*pipeline, fresh));
    if (!due) {
      absl::MutexLock lock(mutex_);
      progress_[pipeline->id].seen = fresh.end;
      return absl::OkStatus();
    }
    if (cancelled()) return absl::CancelledError("the call was cancelled");
    Pipeline next = *pipeline;
    if (due->interval_end) next.record.set_interval_end(*due->interval_end);
    CROUPIER_RETURN_IF_ERROR(
        Fire(std::move(next), due->arrived, "", cancelled));
  }
  return absl::OkStatus();
}

void Pipelines::Check(uint64_t id, const std::string& name) {
  const auto pipeline = store_.catalog().FindPipeline(name).value_or(nullptr);
  absl::Status fault;
  if (pipeline) {
    fault = Expire(*pipeline);
    fault.Update(CatchUp(name, kTriggersAtOnce, [this] {
      absl::MutexLock lock(mutex_);
      return stopping_;
    }));
  }
  absl::MutexLock lock(mutex_);
  Progress& progress = progress_[id];
  progress.fault = fault;
  progress.checked = pipeline;
  progress.queued = false;
  progress.retry =
      fault.ok() ? absl::InfinitePast() : absl::Now() + kRetryPause;
  changed_ = true;
}

void Pipelines::Watch() {
  auto woken = [this]() ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return changed_ || stopping_;
  };
  for (absl::Time wake = absl::InfiniteFuture();;) {
    {
      absl::MutexLock lock(mutex_);
      mutex_.AwaitWithDeadline(absl::Condition(&woken),
                               std::exchange(wake, absl::InfiniteFuture()));
      if (stopping_) return;
      changed_ = false;
    }
    absl::flat_hash_set<uint64_t> live;
    for (const auto& pipeline : store_.catalog().ListPipelines("", SIZE_MAX)) {
      const storage::PipelineRecord& record = pipeline->record;
      live.insert(pipeline->id);
      if (record.is_template() ||
          (record.every_samples() == 0 && record.every_interval() == 0 &&
           record.keep() == 0))
        continue;
      const auto dataset = store_.catalog().Find(record.dataset());
      absl::MutexLock lock(mutex_);
      Progress& progress = progress_[pipeline->id];
      if (progress.queued || !dataset.ok() ||
          (progress.fault.ok() && progress.checked == pipeline &&
           progress.seen == (*dataset)->samples()))
        continue;
      if (progress.retry > absl::Now()) {
        wake = std::min(wake, progress.retry);
        continue;
      }
      progress.queued = true;
      pool_.Schedule(record.name(), [this, pipeline] {
        Check(pipeline->id, pipeline->record.name());
      });
    }
    absl::MutexLock lock(mutex_);
    std::erase_if(progress_, [&](const auto& entry) {
      return !live.contains(entry.first);
    });
  }
}

absl::Status Pipelines::Fault(const Pipeline& pipeline) const {
  absl::MutexLock lock(mutex_);
  const auto found = progress_.find(pipeline.id);
  return found == progress_.end() ? absl::OkStatus() : found->second.fault;
}

}  // namespace croupier
