#include "storage/source_store.h"

#include "base/status.h"
#include "storage/rocks/keys.h"

namespace croupier {

std::string SourceStore::RecordKey(uint64_t id) const {
  return record_prefix_ + keys::Number(id);
}

absl::StatusOr<std::unique_ptr<Catalog::Claim>> SourceStore::ClaimNewName(
    std::string_view name) {
  CROUPIER_RETURN_IF_ERROR(database_.CheckWritable());
  CROUPIER_ASSIGN_OR_RETURN(auto claim, catalog_.ClaimName(name));
  const auto taken = catalog_.Find(name);
  if (!taken.ok()) return claim;
  return Error(absl::StatusCode::kAlreadyExists, (*taken)->DisplayName(),
               " exists already: delete it, or choose another name");
}

std::shared_ptr<const PartitionedSource> SourceStore::FindLoaded(
    const Loaded& loaded, uint64_t id, int64_t samples) {
  const auto found = loaded.find(id);
  if (found == loaded.end() || found->second->samples() < samples)
    return nullptr;
  return found->second->AsPartitioned().value_or(nullptr);
}

}  // namespace croupier
