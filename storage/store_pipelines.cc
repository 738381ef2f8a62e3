// The records of pipelines. SelectionWriter stores their triggers.

#include <utility>

#include "base/status.h"
#include "storage/rocks/database.h"
#include "storage/rocks/keys.h"
#include "storage/store.h"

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

absl::StatusOr<std::shared_ptr<const Pipeline>> Store::CreatePipeline(
    const storage::PipelineRecord& record) {
  absl::MutexLock lock(links_mutex_);
  CROUPIER_RETURN_IF_ERROR(catalog_.Find(record.dataset()).status());
  CROUPIER_RETURN_IF_ERROR(WritePipeline({next_id_++, record}));
  return catalog_.FindPipeline(record.name());
}

absl::Status Store::UpdatePipeline(Pipeline pipeline) {
  absl::MutexLock lock(links_mutex_);
  CROUPIER_RETURN_IF_ERROR(CheckStillThere(pipeline));
  return WritePipeline(std::move(pipeline));
}

absl::Status Store::CheckStillThere(const Pipeline& pipeline) const {
  const auto now = catalog_.FindPipeline(pipeline.record.name());
  if (now.ok() && (*now)->id == pipeline.id) return absl::OkStatus();
  return Error(absl::StatusCode::kNotFound, pipeline.Label(),
               " has been deleted");
}

absl::Status Store::WritePipeline(Pipeline pipeline) {
  rocksdb::WriteBatch batch;
  batch.Put(keys::Pipelines() + keys::Number(pipeline.id),
            pipeline.record.SerializeAsString());
  batch.Put(keys::Version(), kVersionWithSelections);
  CROUPIER_RETURN_IF_ERROR(database_->Write(batch));
  Publish(std::move(pipeline));
  return absl::OkStatus();
}

void Store::Publish(Pipeline pipeline) {
  const auto shared = std::make_shared<const Pipeline>(std::move(pipeline));
  catalog_.PublishPipeline(shared->record.name(), shared);
}

absl::StatusOr<std::optional<int64_t>> Store::FindTrigger(
    const Pipeline& pipeline, std::string_view request_id) const {
  return ReadNumber(*database_, keys::TriggerRequest(pipeline.id, request_id));
}

absl::StatusOr<uint64_t> Store::DefaultSeed() const {
  CROUPIER_ASSIGN_OR_RETURN(const auto seed,
                            ReadNumber(*database_, keys::Seed()));
  return seed.value_or(0);
}

absl::Status Store::SetDefaultSeed(uint64_t seed) {
  rocksdb::WriteBatch batch;
  batch.Put(keys::Seed(), keys::Number(seed));
  return database_->Write(batch);
}

}  // namespace croupier
