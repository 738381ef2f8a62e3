#include "storage/deletion.h"

#include <memory>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "base/names.h"
#include "base/status.h"
#include "storage/rocks/keys.h"

namespace croupier {
namespace {

// What one deletion removes.
struct Doomed {
  std::vector<std::shared_ptr<const Source>> sources;
  std::vector<std::shared_ptr<const Pipeline>> pipelines;
};

// `choose` is called with the catalog's links_mutex() held.
absl::StatusOr<std::vector<uint64_t>> Remove(
    Store& store, std::string_view request_id,
    absl::FunctionRef<absl::StatusOr<Doomed>()> choose) {
  CROUPIER_RETURN_IF_ERROR(store.database().CheckWritable());
  absl::ReleasableMutexLock lock(store.catalog().links_mutex());
  CROUPIER_ASSIGN_OR_RETURN(const auto done, store.outcomes().Find(request_id));
  if (done) {
    lock.Release();
    store.garbage().Collect().IgnoreError();
    return std::vector<uint64_t>();
  }
  CROUPIER_ASSIGN_OR_RETURN(const Doomed doomed, choose());
  const auto& [sources, pipelines] = doomed;
  rocksdb::WriteBatch batch = store.outcomes().Note(request_id);
  std::vector<std::unique_ptr<Catalog::Claim>> claims;
  std::vector<uint64_t> ids;
  for (const auto& source : sources) {
    CROUPIER_ASSIGN_OR_RETURN(claims.emplace_back(),
                              store.catalog().ClaimName(source->name()));
    ids.push_back(source->id());
    const SourceStore& kind = store.StoreOf(*source);
    batch.Delete(kind.RecordKey(source->id()));
    kind.EraseData(source->id(), batch);
  }
  for (const auto& pipeline : pipelines) PipelineStore::Erase(*pipeline, batch);
  // A replica's caches outlive the primary's restarts, so no id may come again.
  batch.Put(keys::LastId(), keys::Number(store.catalog().last_id()));
  CROUPIER_RETURN_IF_ERROR(store.database().Write(batch));
  for (const auto& pipeline : pipelines)
    store.catalog().PublishPipeline(pipeline->record.name(), nullptr);
  for (size_t i = 0; i < sources.size(); ++i) {
    // Readers must learn of the deletion before they can miss a partition.
    sources[i]->MarkDeleted();
    claims[i]->Publish(nullptr);
  }
  store.scores().AwaitWrites();
  // Freeing the space can take long, and must not hold up other sources.
  lock.Release();
  CROUPIER_RETURN_IF_ERROR(
      Annotate(store.garbage().CollectFor(ids),
               "it is deleted, but its space is not free "
               "until the next ingest, deletion or restart"));
  return ids;
}

absl::StatusOr<Doomed> SourceAndUsers(Catalog& catalog, std::string_view name,
                                      bool force) {
  // A dataset that is being created must count as busy, and not as absent.
  CROUPIER_RETURN_IF_ERROR(catalog.ClaimName(name).status());
  CROUPIER_ASSIGN_OR_RETURN(const auto source, catalog.Find(name));
  if (const auto maker = catalog.FindPipeline(source->facts().pipeline);
      maker.ok() && name == SelectionName((*maker)->record.name(),
                                          (*maker)->triggers.size() - 1)) {
    return Conflict(source->DisplayName(), " is the newest of ",
                    (*maker)->DisplayName(),
                    ", and holds its state: delete the pipeline, or wait for "
                    "its next trigger");
  }
  auto sources = catalog.List("", SIZE_MAX);
  std::erase_if(sources,
                [&](const auto& other) { return !other->Uses(source->id()); });
  auto pipelines = catalog.ListPipelines("", SIZE_MAX);
  std::erase_if(pipelines, [&](const auto& pipeline) {
    return pipeline->record.dataset() != name;
  });
  if (const size_t users = sources.size() + pipelines.size();
      users > 0 && !force) {
    return Conflict(source->DisplayName(), " is in use by ",
                    pipelines.empty() ? sources[0]->DisplayName()
                                      : pipelines[0]->DisplayName(),
                    users > 1 ? absl::StrCat(" and ", users - 1, " more") : "",
                    "; `croupier delete --force` deletes what uses it too");
  }
  sources.push_back(source);
  return Doomed{sources, pipelines};
}

absl::StatusOr<Doomed> PipelineAndSelections(const Catalog& catalog,
                                             std::string_view name) {
  CROUPIER_ASSIGN_OR_RETURN(const auto pipeline, catalog.FindPipeline(name));
  std::vector<std::shared_ptr<const Source>> selections;
  absl::flat_hash_set<uint64_t> ids;
  const auto all = catalog.List("", SIZE_MAX);
  for (const auto& source : all) {
    if (source->facts().pipeline != name) continue;
    selections.push_back(source);
    ids.insert(source->id());
  }
  for (const auto& other : all) {
    if (ids.contains(other->id())) continue;
    for (const auto& part : other->Parts()) {
      for (const auto* used = part.get(); used != nullptr;
           used = used->parent()) {
        if (ids.contains(used->id()))
          return Conflict(pipeline->DisplayName(), " is in use by ",
                          other->DisplayName(), ": delete that first");
      }
    }
  }
  return Doomed{selections, {pipeline}};
}

}  // namespace

absl::StatusOr<std::vector<uint64_t>> DeleteSource(
    Store& store, std::string_view name, bool force,
    std::string_view request_id) {
  return Remove(store, request_id,
                [&] { return SourceAndUsers(store.catalog(), name, force); });
}

absl::StatusOr<std::vector<uint64_t>> DeletePipeline(
    Store& store, std::string_view name, std::string_view request_id) {
  return Remove(store, request_id,
                [&] { return PipelineAndSelections(store.catalog(), name); });
}

}  // namespace croupier
