#include "storage/selections/selection_store.h"

#include <utility>

#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "storage/garbage.h"
#include "storage/rocks/keys.h"
#include "storage/rocks/table.h"

namespace croupier {

SelectionStore::SelectionStore(Database& database, Catalog& catalog,
                               PipelineStore& pipelines)
    : SourceStore(database, catalog, keys::Selections()),
      pipelines_(pipelines) {}

absl::StatusOr<std::unique_ptr<SelectionWriter>> SelectionStore::Begin(
    std::shared_ptr<const PartitionedSource> parent,
    storage::SelectionRecord record) {
  CROUPIER_RETURN_IF_ERROR(CheckName("selection name", record.name()));
  CROUPIER_ASSIGN_OR_RETURN(auto claim, ClaimNewName(record.name()));
  record.set_parent(parent->id());
  return std::make_unique<SelectionWriter>(database_, catalog_, pipelines_,
                                           std::move(claim), std::move(parent),
                                           std::move(record));
}

absl::StatusOr<RowList> SelectionStore::ReadUsedRows(
    const Source& selection, const PartitionedSource& dataset,
    int64_t partition) const {
  const auto stored =
      database_.Get(keys::Chunk(selection.id(), partition, keys::kUsedRows));
  CROUPIER_RETURN_IF_ERROR(selection.CheckExists());
  if (absl::IsNotFound(stored.status())) return RowList();
  CROUPIER_RETURN_IF_ERROR(Annotate(stored.status(), selection.DisplayName()));
  return Annotate(DecodeRows(**stored, dataset.Size(partition)),
                  selection.DisplayName());
}

absl::StatusOr<std::shared_ptr<const Source>> SelectionStore::Load(
    uint64_t id, std::string_view record, const Loaded& loaded) const {
  CROUPIER_ASSIGN_OR_RETURN(const auto stored,
                            ParseRecord<storage::SelectionRecord>(record));
  const std::string name = "selection " + Quote(stored.name());
  const auto parent =
      FindLoaded(loaded, stored.parent(), stored.parent_samples());
  if (!parent) return absl::DataLossError(name + ": its parent is missing");
  std::vector<uint32_t> partitions;
  CROUPIER_ASSIGN_OR_RETURN(
      const auto table,
      Annotate(ReadTable<PartitionEnd>(database_, keys::Table(id), &partitions),
               name));
  return MakeSelection(database_, id, stored, parent, std::move(partitions),
                       table);
}

// Most selections are so small that a compaction would cost far more than the
// space that it frees. Their keys are deleted one by one.
void SelectionStore::EraseData(uint64_t id, rocksdb::WriteBatch& batch) const {
  constexpr size_t kMostKeys = 256;
  constexpr size_t kMostBytes = 256 * kKiB;
  std::vector<std::string> owned;
  size_t bytes = 0;
  const PrefixIterator stored = database_.Iterate(keys::Number(id));
  for (stored->SeekToFirst(); stored->Valid(); stored->Next()) {
    owned.push_back(stored->key().ToString());
    bytes += stored->value().size();
    if (owned.size() > kMostKeys || bytes > kMostBytes)
      return Garbage::Mark(id, batch);
  }
  if (!stored->status().ok()) return Garbage::Mark(id, batch);
  for (const std::string& key : owned) batch.Delete(key);
}

// A selection's chunks include its pipeline's state.
std::vector<std::string> SelectionStore::OtherKeys(uint64_t id) const {
  return {keys::Table(id), keys::Chunks(id)};
}

}  // namespace croupier
