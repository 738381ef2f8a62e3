#include "storage/store.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <string_view>

#include "base/status.h"
#include "storage/rocks/keys.h"

namespace croupier {

absl::StatusOr<std::unique_ptr<Store>> Store::Open(const std::string& folder,
                                                   const OpenOptions& options) {
  CROUPIER_ASSIGN_OR_RETURN(auto database, Database::Open(folder, options));
  return Open(std::move(database));
}

absl::StatusOr<std::unique_ptr<Store>> Store::Open(
    std::unique_ptr<Database> database) {
  std::unique_ptr<Store> store(new Store(std::move(database)));
  CROUPIER_RETURN_IF_ERROR(store->Load());
  // Space that cannot be freed is no reason to serve nothing. The next ingest
  // or deletion tries again.
  if (!store->read_only()) store->garbage_.Collect().IgnoreError();
  return store;
}

const SourceStore& Store::StoreOf(const Source& source) const {
  return *std::ranges::find_if(kinds_, [&](const auto& entry) {
            return entry.first == source.kind();
          })->second;
}

absl::StatusOr<std::vector<uint64_t>> Store::MarkDeletedIn(
    const Database& next) {
  std::vector<uint64_t> ids;
  for (const auto& [id, known] : known_) {
    const auto record = next.Get(StoreOf(*known.source).RecordKey(id));
    if (absl::IsNotFound(record.status())) {
      ids.push_back(id);
    } else {
      CROUPIER_RETURN_IF_ERROR(record.status());
    }
  }
  for (const uint64_t id : ids) {
    known_.extract(id).mapped().source->MarkDeleted();
    gone_.insert(id);
  }
  return ids;
}

absl::StatusOr<std::shared_ptr<const Source>> Store::LoadSource(
    const SourceStore& kind, uint64_t id, std::string_view record,
    const SourceStore::Loaded& loaded) {
  const Fingerprint hash = Fingerprint::Of(record);
  const auto known = known_.find(id);
  std::shared_ptr<const Source> source;
  if (known == known_.end()) {
    if (!gone_.contains(id)) {
      CROUPIER_ASSIGN_OR_RETURN(source, kind.Load(id, record, loaded));
    }
  } else if (known->second.record == hash) {
    return known->second.source;
  } else if (&kind == &datasets_) {
    CROUPIER_ASSIGN_OR_RETURN(
        source, datasets_.LoadLonger(*known->second.source, record));
  }
  if (source) {
    if (read_only()) known_[id] = {source, hash};
    return source;
  }
  // The caches know a source by its id, and may hold the other's samples.
  if (known != known_.end()) known->second.source->MarkDeleted();
  return Conflict(
      "an earlier release has given a new source the id of a deleted one: "
      "restart this replica");
}

absl::StatusOr<std::vector<std::shared_ptr<const Pipeline>>>
Store::LoadPipelines() {
  std::map<uint64_t, std::shared_ptr<const Pipeline>> earlier;
  for (auto& pipeline : catalog_.ListPipelines("", SIZE_MAX))
    earlier[pipeline->id] = pipeline;
  std::vector<std::shared_ptr<const Pipeline>> pipelines;
  CROUPIER_RETURN_IF_ERROR(database_->Scan(
      keys::Pipelines(),
      [&](std::string_view key, std::string_view record) -> absl::Status {
        const uint64_t id = keys::LastNumber(key);
        catalog_.ReserveId(id);
        CROUPIER_ASSIGN_OR_RETURN(
            pipelines.emplace_back(),
            pipelines_.Load(id, record, earlier[id].get()));
        return absl::OkStatus();
      }));
  return pipelines;
}

absl::Status Store::Load() {
  std::map<uint64_t, std::pair<const SourceStore*, std::string>> records;
  for (const auto& [kind, store] : kinds_) {
    CROUPIER_RETURN_IF_ERROR(database_->Scan(
        store->record_prefix(),
        [&](std::string_view key, std::string_view record) {
          records[keys::LastNumber(key)] = {store, std::string(record)};
          return absl::OkStatus();
        }));
  }
  // A source has a higher id than the sources that it uses.
  SourceStore::Loaded loaded;
  std::vector<std::shared_ptr<const Source>> sources;
  for (const auto& [id, entry] : records) {
    const auto& [store, record] = entry;
    catalog_.ReserveId(id);
    CROUPIER_ASSIGN_OR_RETURN(sources.emplace_back(),
                              LoadSource(*store, id, record, loaded));
    loaded[id] = sources.back();
  }
  CROUPIER_ASSIGN_OR_RETURN(const auto pipelines, LoadPipelines());
  catalog_.PublishAll(sources, pipelines);
  // The ids of deleted sources stay reserved. Earlier releases did not store
  // the last id, and left only the marks of those that are still to be
  // collected.
  CROUPIER_ASSIGN_OR_RETURN(const auto last,
                            database_->GetNumber(keys::LastId()));
  catalog_.ReserveId(last.value_or(0));
  return database_->Scan(keys::Garbage(), [&](std::string_view key, auto) {
    catalog_.ReserveId(keys::LastNumber(key));
    return absl::OkStatus();
  });
}

}  // namespace croupier
