#include "storage/pipelines/pipeline_store.h"

#include <string>
#include <utility>

#include "absl/synchronization/mutex.h"
#include "base/status.h"
#include "storage/rocks/keys.h"
#include "storage/rocks/table.h"

namespace croupier {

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

absl::StatusOr<std::optional<std::string>> PipelineStore::TakeTemplate(
    const std::string& name) {
  absl::MutexLock lock(catalog_.links_mutex());
  std::shared_ptr<const Pipeline> oldest;
  for (const auto& pipeline : catalog_.ListPipelines("", SIZE_MAX)) {
    if (pipeline->record.is_template() &&
        (!oldest || pipeline->id < oldest->id))
      oldest = pipeline;
  }
  if (!oldest) return std::nullopt;
  CROUPIER_RETURN_IF_ERROR(Rename(*oldest, name, /*is_template=*/false));
  return oldest->record.name();
}

absl::Status PipelineStore::ReturnTemplate(const std::string& name,
                                           const std::string& own_name) {
  absl::MutexLock lock(catalog_.links_mutex());
  CROUPIER_ASSIGN_OR_RETURN(const auto pipeline, catalog_.FindPipeline(name));
  if (pipeline->triggers.size() > 0 || catalog_.FindPipeline(own_name).ok())
    return absl::OkStatus();
  return Rename(*pipeline, own_name, /*is_template=*/true);
}

absl::Status PipelineStore::Rename(const Pipeline& pipeline,
                                   const std::string& name, bool is_template) {
  Pipeline renamed = pipeline;
  renamed.record.set_name(name);
  renamed.record.set_is_template(is_template);
  CROUPIER_RETURN_IF_ERROR(Write(std::move(renamed)));
  catalog_.PublishPipeline(pipeline.record.name(), nullptr);
  return absl::OkStatus();
}

absl::StatusOr<std::optional<int64_t>> PipelineStore::FindTrigger(
    const Pipeline& pipeline, std::string_view request_id) const {
  return database_.GetNumber(keys::TriggerRequest(pipeline.id, request_id));
}

absl::StatusOr<uint64_t> PipelineStore::DefaultSeed() const {
  CROUPIER_ASSIGN_OR_RETURN(const auto seed, database_.GetNumber(keys::Seed()));
  return seed.value_or(0);
}

absl::Status PipelineStore::SetDefaultSeed(uint64_t seed) {
  rocksdb::WriteBatch batch;
  batch.Put(keys::Seed(), keys::Number(seed));
  return database_.Write(batch);
}

absl::StatusOr<std::shared_ptr<const Pipeline>> PipelineStore::Load(
    uint64_t id, std::string_view record, const Pipeline* earlier) const {
  Pipeline pipeline = earlier != nullptr ? *earlier : Pipeline{id};
  const int64_t known = pipeline.triggers.size();
  CROUPIER_ASSIGN_OR_RETURN(pipeline.record,
                            ParseRecord<storage::PipelineRecord>(record));
  CROUPIER_ASSIGN_OR_RETURN(
      const auto triggers,
      Annotate(ReadTableFrom<Trigger>(database_, keys::Triggers(id), known),
               pipeline.DisplayName()));
  pipeline.triggers.ReplaceFrom(known, triggers);
  return std::make_shared<const Pipeline>(std::move(pipeline));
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
  CROUPIER_RETURN_IF_ERROR(database_.RaiseVersion(
      pipeline.record.is_template() ? FolderVersion::kExtensions
                                    : FolderVersion::kSelections));
  CROUPIER_RETURN_IF_ERROR(database_.Write(batch));
  Publish(std::move(pipeline));
  return absl::OkStatus();
}

}  // namespace croupier
