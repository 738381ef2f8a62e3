#include "storage/pipelines/pipeline_store.h"

#include <string>
#include <utility>

#include "absl/synchronization/mutex.h"
#include "base/status.h"
#include "storage/rocks/keys.h"
#include "storage/rocks/table.h"

namespace croupier {
namespace {

absl::StatusOr<std::optional<int64_t>> ReadNumber(const Database& database,
                                                  const std::string& key) {
  const auto stored = database.Get(key);
  if (absl::IsNotFound(stored.status())) return std::nullopt;
  CROUPIER_RETURN_IF_ERROR(stored.status());
  if ((*stored)->size() != sizeof(int64_t))
    return absl::DataLossError("a stored number is damaged");
  return static_cast<int64_t>(keys::LastNumber(**stored));
}

}  // namespace

absl::StatusOr<std::shared_ptr<const Pipeline>> PipelineStore::Create(
    const storage::PipelineRecord& record) {
  absl::MutexLock lock(catalog_.links_mutex());
  CROUPIER_RETURN_IF_ERROR(catalog_.Find(record.dataset()).status());
  CROUPIER_RETURN_IF_ERROR(Write({catalog_.NewId(), record}));
  return catalog_.FindPipeline(record.name());
}

absl::Status PipelineStore::Update(Pipeline pipeline) {
  absl::MutexLock lock(catalog_.links_mutex());
  CROUPIER_RETURN_IF_ERROR(CheckExists(pipeline));
  return Write(std::move(pipeline));
}

absl::StatusOr<std::optional<int64_t>> PipelineStore::FindTrigger(
    const Pipeline& pipeline, std::string_view request_id) const {
  return ReadNumber(database_, keys::TriggerRequest(pipeline.id, request_id));
}

absl::StatusOr<uint64_t> PipelineStore::DefaultSeed() const {
  CROUPIER_ASSIGN_OR_RETURN(const auto seed,
                            ReadNumber(database_, keys::Seed()));
  return seed.value_or(0);
}

absl::Status PipelineStore::SetDefaultSeed(uint64_t seed) {
  rocksdb::WriteBatch batch;
  batch.Put(keys::Seed(), keys::Number(seed));
  return database_.Write(batch);
}

absl::Status PipelineStore::Load(uint64_t id, std::string_view record) {
  Pipeline pipeline = {id};
  CROUPIER_ASSIGN_OR_RETURN(pipeline.record,
                            ParseRecord<storage::PipelineRecord>(record));
  CROUPIER_ASSIGN_OR_RETURN(
      const auto triggers,
      Annotate(ReadTable<Trigger>(database_, keys::Triggers(id)),
               pipeline.DisplayName()));
  pipeline.triggers.ReplaceFrom(0, triggers);
  Publish(std::move(pipeline));
  return absl::OkStatus();
}

absl::Status PipelineStore::CheckExists(const Pipeline& pipeline) const {
  const auto now = catalog_.FindPipeline(pipeline.record.name());
  if (now.ok() && (*now)->id == pipeline.id) return absl::OkStatus();
  return Error(absl::StatusCode::kNotFound, pipeline.DisplayName(),
               " has been deleted");
}

void PipelineStore::Publish(Pipeline pipeline) {
  const auto shared = std::make_shared<const Pipeline>(std::move(pipeline));
  catalog_.PublishPipeline(shared->record.name(), shared);
}

void PipelineStore::Erase(const Pipeline& pipeline,
                          rocksdb::WriteBatch& batch) {
  batch.Delete(keys::Pipelines() + keys::Number(pipeline.id));
  batch.DeleteRange(keys::TriggerRequest(pipeline.id, ""),
                    keys::TriggerRequest(pipeline.id + 1, ""));
  batch.DeleteRange(keys::Triggers(pipeline.id),
                    keys::Triggers(pipeline.id + 1));
}

absl::Status PipelineStore::Write(Pipeline pipeline) {
  rocksdb::WriteBatch batch;
  batch.Put(keys::Pipelines() + keys::Number(pipeline.id),
            pipeline.record.SerializeAsString());
  batch.Put(keys::Version(), kVersionWithSelections);
  CROUPIER_RETURN_IF_ERROR(database_.Write(batch));
  Publish(std::move(pipeline));
  return absl::OkStatus();
}

}  // namespace croupier
