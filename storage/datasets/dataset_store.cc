#include "storage/datasets/dataset_store.h"

#include <algorithm>
#include <utility>

#include "absl/strings/strip.h"
#include "base/names.h"
#include "base/status.h"
#include "base/text.h"
#include "samples/partitioning.h"
#include "samples/schema.h"
#include "storage/datasets/stored_dataset.h"
#include "storage/records.pb.h"
#include "storage/rocks/keys.h"
#include "storage/rocks/table.h"

namespace croupier {

DatasetStore::DatasetStore(Database& database, Catalog& catalog,
                           Garbage& garbage)
    : SourceStore(database, catalog, keys::Catalog()), garbage_(garbage) {}

absl::StatusOr<std::shared_ptr<const PartitionedSource>>
DatasetStore::NewDataset(const IngestOptions& options) {
  if (!options.schema) {
    return Error(absl::StatusCode::kNotFound, "dataset ",
                 Quote(options.dataset),
                 " was not found, and no schema was given to create it");
  }
  if (std::string_view id = options.dataset;
      absl::ConsumePrefix(&id, kPipelinePrefix)) {
    if (const auto owner = catalog_.FindPipeline(id.substr(0, id.find('/')));
        owner.ok()) {
      return Conflict("the name ", Quote(options.dataset), " belongs to ",
                      (*owner)->DisplayName(), ": append to its dataset ",
                      Quote((*owner)->record.dataset()));
    }
  }
  CROUPIER_ASSIGN_OR_RETURN(v1::PartitionRule rule, ResolveRule(options.rule));
  return MakeDataset(
      database_,
      {.id = catalog_.NewId(),
       .name = options.dataset,
       .schema = *options.schema,
       .rule = rule,
       .field_bytes = std::vector<int64_t>(options.schema->fields_size())},
      {});
}

absl::StatusOr<std::shared_ptr<const LinkedDataset>> DatasetStore::NewLinked(
    const IngestOptions& options) {
  garbage_.Retry();
  CROUPIER_ASSIGN_OR_RETURN(const auto empty, NewDataset(options));
  return std::make_shared<const LinkedDataset>(database_, field_reader_,
                                               empty->facts(), PartitionTable(),
                                               storage::LinkRecord());
}

absl::StatusOr<std::unique_ptr<Ingest>> DatasetStore::BeginIngest(
    const IngestOptions& options) {
  CROUPIER_RETURN_IF_ERROR(database_.CheckWritable());
  garbage_.Retry();
  if (options.schema) CROUPIER_RETURN_IF_ERROR(CheckSchema(*options.schema));
  if (options.schema && options.schema->sources())
    return Invalid("only a mixture's samples have sources");
  if (options.schema &&
      (options.schema->buckets() || options.schema->has_overlap()))
    return Invalid("only `pack` and `bucket` make packs and buckets");
  if (!options.request_id.empty())
    CROUPIER_RETURN_IF_ERROR(CheckName("request id", options.request_id));
  CROUPIER_ASSIGN_OR_RETURN(auto claim, catalog_.ClaimName(options.dataset));
  const auto found = catalog_.Find(options.dataset);
  CROUPIER_ASSIGN_OR_RETURN(const auto dataset, found.ok()
                                                    ? (*found)->AsPartitioned()
                                                    : NewDataset(options));
  if (dataset->kind() != v1::SourceInfo::DATASET) {
    return Conflict(dataset->DisplayName(), " cannot change: append to its ",
                    dataset->dataset().DisplayName());
  }
  if (dataset->facts().linked)
    return Conflict(dataset->DisplayName(),
                    " is linked, and stores no values: add files to it with "
                    "`croupier link`");
  if (options.schema) {
    CROUPIER_RETURN_IF_ERROR(
        Annotate(CheckSameSchema(dataset->schema(), *options.schema),
                 dataset->DisplayName()));
  }
  return Ingest::Begin(database_, std::move(claim), *dataset, !found.ok(),
                       options.request_id);
}

absl::StatusOr<std::shared_ptr<const Source>> DatasetStore::Load(
    uint64_t id, std::string_view record, const Loaded& /*loaded*/) const {
  CROUPIER_ASSIGN_OR_RETURN(const auto stored,
                            ParseRecord<storage::DatasetRecord>(record));
  return LoadAfter(nullptr, id, stored);
}

absl::StatusOr<std::shared_ptr<const Source>> DatasetStore::LoadLonger(
    const Source& earlier, std::string_view record) const {
  CROUPIER_ASSIGN_OR_RETURN(const auto stored,
                            ParseRecord<storage::DatasetRecord>(record));
  if (earlier.kind() != v1::SourceInfo::DATASET ||
      stored.name() != earlier.name() || stored.samples() < earlier.samples() ||
      stored.has_link() != earlier.facts().linked.has_value())
    return nullptr;
  CROUPIER_ASSIGN_OR_RETURN(const auto shorter, earlier.AsPartitioned());
  CROUPIER_ASSIGN_OR_RETURN(auto longer,
                            LoadAfter(shorter.get(), earlier.id(), stored));
  CROUPIER_ASSIGN_OR_RETURN(const Fingerprint identity,
                            longer->IdentityAt(earlier.samples()));
  if (identity != earlier.identity()) return nullptr;
  if (const auto* linked = dynamic_cast<const LinkedDataset*>(&earlier);
      linked != nullptr &&
      linked->record().relinks() != stored.link().relinks())
    ++*earlier.facts().linked->generation;
  return longer;
}

absl::StatusOr<std::shared_ptr<const Source>> DatasetStore::LoadAfter(
    const PartitionedSource* earlier, uint64_t id,
    const storage::DatasetRecord& stored) const {
  const std::string name = "dataset " + Quote(stored.name());
  PartitionTable table =
      earlier != nullptr ? earlier->table() : PartitionTable();
  // The last partition may have grown, and the hash of the one before it covers
  // all the others.
  const int64_t kept = std::max<int64_t>(table.size() - 2, 0);
  CROUPIER_ASSIGN_OR_RETURN(
      const auto ends,
      Annotate(ReadTableFrom<PartitionEnd>(database_, keys::Table(id), kept),
               name));
  table.ReplaceFrom(kept, ends);
  Source::Facts facts = {
      .id = id,
      .name = stored.name(),
      .schema = stored.schema(),
      .rule = stored.rule(),
      .samples = stored.samples(),
      .label_names = {stored.label_names().begin(), stored.label_names().end()},
      .field_bytes = {stored.field_bytes().begin(),
                      stored.field_bytes().end()}};
  if (earlier != nullptr) {
    facts.deleted = earlier->facts().deleted;
    facts.linked = earlier->facts().linked;
  }
  auto dataset = stored.has_link() ? std::make_shared<const LinkedDataset>(
                                         database_, field_reader_, facts, table,
                                         stored.link())
                                   : MakeDataset(database_, facts, table);
  const bool whole =
      table.size() == dataset->partitions() &&
      (ends.empty() ? 0 : ends.back().samples) == stored.samples();
  if ((dataset->stores_partitions() && !whole) ||
      stored.field_bytes_size() != stored.schema().fields_size()) {
    return Annotate(DamagedTable(), name);
  }
  return dataset;
}

void DatasetStore::EraseData(uint64_t id, rocksdb::WriteBatch& batch) const {
  Garbage::Mark(id, batch);
}

std::vector<std::string> DatasetStore::OtherKeys(uint64_t id) const {
  return {keys::Table(id), keys::Scores(id), keys::Receipt(id, ""),
          keys::Files(id)};
}

}  // namespace croupier
