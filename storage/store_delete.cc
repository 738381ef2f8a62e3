// Deleting sources and pipelines, and freeing their space.

#include <algorithm>
#include <utility>

#include "base/limits.h"
#include "base/names.h"
#include "base/status.h"
#include "storage/rocks/database.h"
#include "storage/rocks/keys.h"
#include "storage/store.h"

namespace croupier {
namespace {

// Most selections are so small that a compaction would cost far more than the
// space that it frees. Returns false, and deletes nothing, for any other.
bool DeleteIfSmall(const Database& database, const std::string& id,
                   rocksdb::WriteBatch& batch) {
  constexpr size_t kMostKeys = 256;
  constexpr size_t kMostBytes = 256 * kKiB;
  std::vector<std::string> keys;
  size_t bytes = 0;
  const PrefixIterator stored = database.Iterate(id);
  for (stored->SeekToFirst(); stored->Valid(); stored->Next()) {
    keys.push_back(stored->key().ToString());
    bytes += stored->value().size();
    if (keys.size() > kMostKeys || bytes > kMostBytes) return false;
  }
  if (!stored->status().ok()) return false;
  for (const std::string& key : keys) batch.Delete(key);
  return true;
}

}  // namespace

std::vector<std::shared_ptr<const Dataset>> Store::UsersOf(
    const Dataset& source) const {
  auto users = catalog_.List("", SIZE_MAX);
  std::erase_if(users,
                [&](const auto& other) { return !other->Uses(source.id); });
  return users;
}

absl::StatusOr<std::vector<uint64_t>> Store::Delete(std::string_view name,
                                                    bool force) {
  CROUPIER_RETURN_IF_ERROR(database_->CheckWritable());
  absl::MutexLock lock(links_mutex_);
  // So that a dataset which is being created counts as busy, and not as absent.
  CROUPIER_RETURN_IF_ERROR(catalog_.ClaimName(name).status());
  CROUPIER_ASSIGN_OR_RETURN(const auto source, catalog_.Find(name));
  if (source->selection) {
    const auto pipeline =
        catalog_.FindPipeline(source->selection->record.pipeline());
    if (pipeline.ok() &&
        name == SelectionName((*pipeline)->record.name(),
                              (*pipeline)->triggers.size() - 1)) {
      return Conflict(source->Label(), " is the newest of ",
                      (*pipeline)->Label(),
                      ", and holds its state: delete the pipeline, or wait for "
                      "its next trigger");
    }
  }

  auto sources = UsersOf(*source);
  auto pipelines = catalog_.ListPipelines("", SIZE_MAX);
  std::erase_if(pipelines, [&](const auto& pipeline) {
    return pipeline->record.dataset() != name;
  });
  if (const size_t users = sources.size() + pipelines.size();
      users > 0 && !force) {
    return Conflict(
        source->Label(), " is in use by ",
        pipelines.empty() ? sources[0]->Label() : pipelines[0]->Label(),
        users > 1 ? absl::StrCat(" and ", users - 1, " more") : "",
        "; --force deletes what uses it too");
  }
  sources.push_back(source);
  return Remove(sources, pipelines);
}

absl::StatusOr<std::vector<uint64_t>> Store::DeletePipeline(
    std::string_view name) {
  CROUPIER_RETURN_IF_ERROR(database_->CheckWritable());
  absl::MutexLock lock(links_mutex_);
  CROUPIER_ASSIGN_OR_RETURN(const auto pipeline, catalog_.FindPipeline(name));
  auto sources = catalog_.List("", SIZE_MAX);
  std::erase_if(sources, [&](const auto& source) {
    return !source->selection || source->selection->record.pipeline() != name;
  });
  for (const auto& mixture : catalog_.List("", SIZE_MAX)) {
    if (mixture->mixture &&
        std::ranges::any_of(sources, [&](const auto& source) {
          return mixture->Uses(source->id);
        }))
      return Conflict(pipeline->Label(), " is in use by ", mixture->Label(),
                      ": delete that first");
  }
  return Remove(sources, {pipeline});
}

absl::StatusOr<std::vector<uint64_t>> Store::Remove(
    const std::vector<std::shared_ptr<const Dataset>>& sources,
    const std::vector<std::shared_ptr<const Pipeline>>& pipelines) {
  rocksdb::WriteBatch batch;
  std::vector<std::unique_ptr<Catalog::Claim>> claims;
  std::vector<uint64_t> ids;
  for (const auto& source : sources) {
    CROUPIER_ASSIGN_OR_RETURN(claims.emplace_back(),
                              catalog_.ClaimName(source->name));
    ids.push_back(source->id);
    const std::string id = keys::Number(source->id);
    batch.Delete(source->RecordKey());
    if (!source->mixture &&
        (!source->selection || !DeleteIfSmall(*database_, id, batch)))
      batch.Put(keys::Garbage() + id, "");
  }
  for (const auto& pipeline : pipelines) {
    batch.Delete(keys::Pipelines() + keys::Number(pipeline->id));
    batch.DeleteRange(keys::TriggerRequest(pipeline->id, ""),
                      keys::TriggerRequest(pipeline->id + 1, ""));
    batch.DeleteRange(keys::Triggers(pipeline->id),
                      keys::Triggers(pipeline->id + 1));
  }
  CROUPIER_RETURN_IF_ERROR(database_->Write(batch));
  for (const auto& pipeline : pipelines)
    catalog_.PublishPipeline(pipeline->record.name(), nullptr);
  for (size_t i = 0; i < sources.size(); ++i) {
    // Readers must learn of it before they can miss a partition.
    *sources[i]->deleted = true;
    claims[i]->Publish(nullptr);
  }
  scores_.AwaitWrites();
  CROUPIER_RETURN_IF_ERROR(
      Annotate(CollectGarbage(),
               "it is deleted, but its space is not free "
               "until the next ingest, deletion or restart"));
  return ids;
}

absl::StatusOr<std::vector<uint64_t>> Store::Garbage() const {
  std::vector<uint64_t> garbage;
  CROUPIER_RETURN_IF_ERROR(database_->Scan(
      keys::Garbage(), [&](std::string_view key, std::string_view) {
        garbage.push_back(keys::LastNumber(key));
        return absl::OkStatus();
      }));
  return garbage;
}

absl::Status Store::CollectGarbage() {
  has_garbage_ = true;
  // Listed first, since an open iterator would keep their files alive.
  CROUPIER_ASSIGN_OR_RETURN(const auto garbage, Garbage());
  // All at once, or each compaction would rewrite those that are still to go.
  rocksdb::WriteBatch erase;
  rocksdb::WriteBatch done;
  for (uint64_t id : garbage) {
    erase.DeleteRange(keys::Number(id), keys::Number(id) + '\xff');
    done.Delete(keys::Garbage() + keys::Number(id));
  }
  if (!garbage.empty()) {
    CROUPIER_RETURN_IF_ERROR(database_->Write(erase));
    for (uint64_t id : garbage) {
      CROUPIER_RETURN_IF_ERROR(
          database_->Reclaim(keys::Number(id), keys::Number(id) + '\xff'));
    }
    CROUPIER_RETURN_IF_ERROR(database_->Write(done));
  }
  has_garbage_ = false;
  return absl::OkStatus();
}

}  // namespace croupier
