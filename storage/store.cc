#include "storage/store.h"

#include <algorithm>
#include <cstdint>
#include <functional>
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

absl::Status Store::Load() {
  auto each = [this](std::string prefix, auto load) {
    return database_->Scan(std::move(prefix),
                           [&](std::string_view key, std::string_view record) {
                             catalog_.ReserveId(keys::LastNumber(key));
                             return load(keys::LastNumber(key), record);
                           });
  };
  std::map<uint64_t, std::pair<const SourceStore*, std::string>> records;
  for (const auto& [kind, store] : kinds_) {
    CROUPIER_RETURN_IF_ERROR(
        each(store->record_prefix(), [&](uint64_t id, std::string_view record) {
          records[id] = {store, std::string(record)};
          return absl::OkStatus();
        }));
  }
  // A source has a higher id than the sources that it uses.
  SourceStore::Loaded loaded;
  for (const auto& [id, entry] : records) {
    const auto& [store, record] = entry;
    CROUPIER_ASSIGN_OR_RETURN(const auto source,
                              store->Load(id, record, loaded));
    CROUPIER_ASSIGN_OR_RETURN(const auto claim,
                              catalog_.ClaimName(source->name()));
    claim->Publish(loaded[id] = source);
  }
  CROUPIER_RETURN_IF_ERROR(each(
      keys::Pipelines(), std::bind_front(&PipelineStore::Load, &pipelines_)));
  // The ids of deleted sources stay reserved until their keys have been
  // collected.
  return each(keys::Garbage(),
              [](uint64_t, std::string_view) { return absl::OkStatus(); });
}

}  // namespace croupier
