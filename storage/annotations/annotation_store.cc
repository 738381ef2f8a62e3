#include "storage/annotations/annotation_store.h"

#include <utility>

#include "absl/synchronization/mutex.h"
#include "base/status.h"
#include "base/text.h"
#include "samples/schema.h"
#include "storage/annotations/block_writer.h"
#include "storage/garbage.h"
#include "storage/rocks/keys.h"
#include "storage/rocks/table.h"

namespace croupier {

AnnotationStore::AnnotationStore(Database& database, Catalog& catalog)
    : SourceStore(database, catalog, keys::Annotations()) {}

absl::StatusOr<std::shared_ptr<const Source>> AnnotationStore::Create(
    Catalog::Claim* claim,
    const std::shared_ptr<const PartitionedSource>& parent,
    storage::AnnotationRecord record,
    absl::FunctionRef<absl::Status(BlockWriter&)> write) {
  record.set_parent(parent->id());
  record.set_samples(parent->samples());
  const uint64_t id = catalog_.NewId();
  AtomicWrite staged(database_);
  BlockWriter writer(*parent, id, record, staged);
  CROUPIER_RETURN_IF_ERROR(write(writer));
  CROUPIER_ASSIGN_OR_RETURN(auto blocks, writer.Finish());
  if (HasLabels(record.schema()) && !HasLabels(parent->schema()) &&
      record.listed() < record.samples()) {
    return Conflict(parent->DisplayName(), " has no labels, so each of its ",
                    record.samples(), " samples needs one, and ",
                    record.listed(),
                    " are listed: annotate a selection of those");
  }
  if (claim == nullptr) return FindSame(record);
  CROUPIER_RETURN_IF_ERROR(
      staged.Put(RecordKey(id), record.SerializeAsString()));
  auto made = std::make_shared<const Annotation>(database_, id, record, parent,
                                                 std::move(blocks));

  absl::MutexLock lock(catalog_.links_mutex());
  CROUPIER_RETURN_IF_ERROR(parent->CheckExists());
  CROUPIER_RETURN_IF_ERROR(database_.RaiseVersion(FolderVersion::kCuration));
  CROUPIER_RETURN_IF_ERROR(staged.Commit());
  claim->Publish(made);
  return made;
}

absl::StatusOr<std::shared_ptr<const Source>> AnnotationStore::FindSame(
    const storage::AnnotationRecord& record) const {
  CROUPIER_ASSIGN_OR_RETURN(auto taken, catalog_.Find(record.name()));
  const auto* other = dynamic_cast<const Annotation*>(taken.get());
  if (other != nullptr && other->record().parent() == record.parent() &&
      other->record().contents() == record.contents())
    return taken;
  return Error(absl::StatusCode::kAlreadyExists, taken->DisplayName(),
               " exists already, and was made with other arguments: delete it, "
               "or choose another name");
}

absl::StatusOr<std::shared_ptr<const Source>> AnnotationStore::Load(
    uint64_t id, std::string_view record, const Loaded& loaded) const {
  CROUPIER_ASSIGN_OR_RETURN(const auto stored,
                            ParseRecord<storage::AnnotationRecord>(record));
  const std::string name = "annotation " + Quote(stored.name());
  const auto parent = FindLoaded(loaded, stored.parent(), stored.samples());
  if (!parent) return absl::DataLossError(name + ": its parent is missing");
  CROUPIER_ASSIGN_OR_RETURN(
      auto blocks,
      Annotate(ReadTable<AnnotationBlock>(database_, keys::Table(id)), name));
  int64_t listed = 0;
  for (const AnnotationBlock& block : blocks) listed += block.samples;
  if (listed != stored.listed() || stored.samples() <= 0 ||
      stored.field_bytes_size() != stored.schema().fields_size())
    return Annotate(DamagedTable(), name);
  return std::make_shared<const Annotation>(database_, id, stored, parent,
                                            std::move(blocks));
}

void AnnotationStore::EraseData(uint64_t id, rocksdb::WriteBatch& batch) const {
  Garbage::Mark(id, batch);
}

std::vector<std::string> AnnotationStore::OtherKeys(uint64_t id) const {
  return {keys::Table(id)};
}

}  // namespace croupier
