#include "storage/mixtures/mixture_store.h"

#include <utility>

#include "absl/synchronization/mutex.h"
#include "base/fingerprint.h"
#include "base/status.h"
#include "base/text.h"
#include "sources/mixture.h"
#include "storage/former.h"
#include "storage/rocks/keys.h"

namespace croupier {
namespace {

std::shared_ptr<const Source> MixtureOf(
    uint64_t id, const storage::MixtureRecord& record,
    std::span<const std::shared_ptr<const PartitionedSource>> sources) {
  std::vector<Mixture::Member> members;
  for (const auto& part : record.parts())
    members.push_back(
        {sources[members.size()], part.samples(), part.epoch_samples()});
  std::vector<Phase> phases;
  std::vector<Weighting> weightings;
  for (const auto& phase : record.phases()) {
    phases.push_back(
        {phase.from(), {phase.shares().begin(), phase.shares().end()}});
    weightings.push_back({phase.from(),
                          {phase.weights().begin(), phase.weights().end()},
                          phase.total()});
  }
  return std::make_shared<const Mixture>(
      Source::Facts{
          .id = id,
          .name = record.name(),
          .schema = record.schema(),
          .rule = sources[0]->rule(),
          .samples = record.samples(),
          .label_names = {record.label_names().begin(),
                          record.label_names().end()},
          .field_bytes = {record.field_bytes().begin(),
                          record.field_bytes().end()},
          .identity =
              Fingerprint::FromBytes(record.identity()).value_or(Fingerprint()),
          .former = FormerOf(record),
          .request_id = record.request_id(),
          .arguments = record.arguments()},
      std::move(members), std::move(phases), std::move(weightings),
      record.weights_in_tokens(), record.shuffle_turns());
}

}  // namespace

MixtureStore::MixtureStore(Database& database, Catalog& catalog)
    : SourceStore(database, catalog, keys::Mixtures()) {}

absl::StatusOr<std::shared_ptr<const Source>> MixtureStore::Create(
    storage::MixtureRecord record,
    std::span<const std::shared_ptr<const PartitionedSource>> sources) {
  absl::MutexLock lock(catalog_.links_mutex());
  CROUPIER_ASSIGN_OR_RETURN(const auto claim, ClaimNewName(record.name()));
  for (int i = 0; i < record.parts_size(); ++i) {
    CROUPIER_RETURN_IF_ERROR(sources[i]->CheckExists());
    record.mutable_parts(i)->set_source(sources[i]->id());
  }
  const std::string stored = record.SerializeAsString();
  auto made = MixtureOf(catalog_.NewId(), record, sources);
  rocksdb::WriteBatch batch;
  batch.Put(RecordKey(made->id()), stored);

  CROUPIER_RETURN_IF_ERROR(database_.CheckRoom(std::ssize(stored)));
  CROUPIER_RETURN_IF_ERROR(database_.RaiseVersion(
      record.shuffle_turns() ? FolderVersion::kCuration
                             : FolderVersion::kSelections));
  CROUPIER_RETURN_IF_ERROR(database_.Write(batch));
  claim->Publish(made);
  return made;
}

absl::StatusOr<std::shared_ptr<const Source>> MixtureStore::Load(
    uint64_t id, std::string_view record, const Loaded& loaded) const {
  CROUPIER_ASSIGN_OR_RETURN(const auto stored,
                            ParseRecord<storage::MixtureRecord>(record));
  std::vector<std::shared_ptr<const PartitionedSource>> sources;
  for (const auto& part : stored.parts()) {
    if (!sources.emplace_back(
            FindLoaded(loaded, part.source(), part.samples()))) {
      return Error(absl::StatusCode::kDataLoss, "mixture ",
                   Quote(stored.name()), ": one of its sources is missing");
    }
  }
  if (sources.empty()) {
    return Error(absl::StatusCode::kDataLoss, "mixture ", Quote(stored.name()),
                 ": its record has no sources");
  }
  return MixtureOf(id, stored, sources);
}

}  // namespace croupier
