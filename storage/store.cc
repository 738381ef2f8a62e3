#include "storage/store.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/strip.h"
#include "base/names.h"
#include "base/status.h"
#include "base/text.h"
#include "samples/partitioning.h"
#include "samples/schema.h"
#include "storage/rocks/database.h"
#include "storage/rocks/keys.h"
#include "storage/selections/selection.h"

namespace croupier {

Store::Store(std::unique_ptr<Database> database)
    : database_(std::move(database)), runs_(*database_), scores_(*database_) {}

Store::~Store() = default;

absl::StatusOr<std::unique_ptr<Store>> Store::Open(const std::string& folder,
                                                   const OpenOptions& options) {
  CROUPIER_ASSIGN_OR_RETURN(auto database, Database::Open(folder, options));
  return Open(std::move(database));
}

absl::StatusOr<std::unique_ptr<Store>> Store::Open(
    std::unique_ptr<Database> database) {
  std::unique_ptr<Store> store(new Store(std::move(database)));
  CROUPIER_RETURN_IF_ERROR(store->Load());
  if (store->read_only()) return store;
  // It is no reason to serve nothing. The next write tries again.
  store->CollectGarbage().IgnoreError();
  return store;
}

bool Store::read_only() const { return database_->read_only(); }

std::map<std::string, uint64_t> Store::Properties() const {
  return database_->Properties();
}

absl::StatusOr<Dataset> Store::NewDataset(const IngestOptions& options) {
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
                      (*owner)->Label(), ": append to its dataset ",
                      Quote((*owner)->record.dataset()));
    }
  }
  CROUPIER_ASSIGN_OR_RETURN(v1::PartitionRule rule, ResolveRule(options.rule));
  return Dataset{
      .id = next_id_++,
      .name = options.dataset,
      .schema = *options.schema,
      .rule = rule,
      .uniform_size = UniformPartitionSamples(*options.schema, rule),
      .field_bytes = std::vector<int64_t>(options.schema->fields_size())};
}

absl::StatusOr<std::unique_ptr<Catalog::Claim>> Store::ClaimNewName(
    std::string_view name) {
  CROUPIER_RETURN_IF_ERROR(database_->CheckWritable());
  CROUPIER_ASSIGN_OR_RETURN(auto claim, catalog_.ClaimName(name));
  const auto taken = catalog_.Find(name);
  if (!taken.ok()) return claim;
  return Error(absl::StatusCode::kAlreadyExists, (*taken)->Label(),
               " exists already: delete it, or choose another name");
}

absl::StatusOr<std::unique_ptr<Ingest>> Store::BeginIngest(
    const IngestOptions& options) {
  CROUPIER_RETURN_IF_ERROR(database_->CheckWritable());
  if (has_garbage_ && links_mutex_.try_lock()) {
    CollectGarbage().IgnoreError();
    links_mutex_.unlock();
  }
  if (options.schema) CROUPIER_RETURN_IF_ERROR(CheckSchema(*options.schema));
  if (options.schema && options.schema->sources())
    return Invalid("only a mixture's samples have sources");
  if (!options.request_id.empty()) {
    CROUPIER_RETURN_IF_ERROR(CheckName("request id", options.request_id));
  }
  CROUPIER_ASSIGN_OR_RETURN(auto claim, catalog_.ClaimName(options.dataset));
  const auto found = catalog_.Find(options.dataset);
  if (found.ok()) CROUPIER_RETURN_IF_ERROR((*found)->CheckNotMixture());
  if (found.ok() && (*found)->selection) {
    return Conflict((*found)->Label(), " cannot change: append to its ",
                    (*found)->base().Label());
  }
  CROUPIER_ASSIGN_OR_RETURN(const Dataset dataset,
                            found.ok() ? **found : NewDataset(options));
  if (options.schema) {
    CROUPIER_RETURN_IF_ERROR(Annotate(
        CheckSameSchema(dataset.schema, *options.schema), dataset.Label()));
  }
  std::unique_ptr<Ingest> ingest(
      new Ingest(*database_, std::move(claim), dataset, options.request_id));
  ingest->creates_dataset_ = !found.ok();

  auto receipt = database_->Get(keys::Receipt(dataset.id, options.request_id));
  if (!absl::IsNotFound(receipt.status())) {
    CROUPIER_RETURN_IF_ERROR(receipt.status());
    CROUPIER_ASSIGN_OR_RETURN(auto record,
                              ParseRecord<storage::ReceiptRecord>(**receipt));
    ingest->earlier_ = {record.appended(), record.samples()};
    return ingest;
  }

  const int64_t last = dataset.table.size() - 1;
  if (last >= 0 && dataset.Size(last) != dataset.uniform_size) {
    CROUPIER_ASSIGN_OR_RETURN(auto partition,
                              Read(dataset, ingest->columns_, last));
    ingest->Reopen(*partition);
  }
  return ingest;
}

absl::StatusOr<std::shared_ptr<const Partition>> Store::Read(
    const Dataset& dataset, const ColumnSet& columns, int64_t partition) const {
  if (const Selection* selection = dataset.selection.get()) {
    if (selection->record.prefix())
      return Read(dataset.base(), columns, partition);
    CROUPIER_ASSIGN_OR_RETURN(
        const auto whole,
        Read(dataset.base(),
             selection->record.own_weights() ? columns.WithoutWeights()
                                             : columns,
             selection->partitions[partition]));
    return CutPartition(*database_, dataset, columns, partition, *whole);
  }
  auto read = std::make_shared<Partition>();
  if (dataset.schema.range()) {
    read->chunks.push_back({.first_key = dataset.Start(partition)});
    return read;
  }
  auto read_column = [&](const ColumnSpec& spec) -> absl::Status {
    auto stored = database_->Get(keys::Chunk(dataset.id, partition, spec.id));
    // A deletion may drop a chunk's file before that of an older version.
    CROUPIER_RETURN_IF_ERROR(dataset.CheckExists());
    if (absl::IsNotFound(stored.status())) {
      return absl::DataLossError("a stored column is missing");
    }
    CROUPIER_RETURN_IF_ERROR(stored.status());
    CROUPIER_ASSIGN_OR_RETURN(
        read->chunks.emplace_back(),
        DecodeChunk(spec, dataset.Size(partition), **stored));
    read->bytes += std::ssize(**stored);
    read->memory.push_back(*std::move(stored));
    return absl::OkStatus();
  };
  for (const ColumnSpec& spec : columns.specs()) {
    absl::Status status = read_column(spec);
    if (absl::IsNotFound(status)) return status;
    if (!status.ok()) {
      return Annotate(status,
                      absl::StrCat(dataset.Label(), ", partition ", partition));
    }
  }
  return read;
}

absl::Status Store::TryLookUp(const Dataset& dataset,
                              std::span<int64_t> keys) const {
  CROUPIER_RETURN_IF_ERROR(dataset.CheckNotMixture());
  const Selection* selection = dataset.selection.get();
  const int64_t samples =
      selection ? selection->record.dataset_samples() : dataset.samples;
  if (dataset.base().schema.range()) {
    for (int64_t& key : keys) {
      if (key < 0 || key >= samples) key = kNoSample;
    }
  } else {
    CROUPIER_RETURN_IF_ERROR(
        Annotate(LookUpKeys(*database_, dataset.base().id, samples, keys),
                 dataset.base().Label()));
  }
  if (!selection || selection->record.prefix()) return absl::OkStatus();
  return Renumber(*database_, dataset, keys);
}

absl::Status Store::LookUp(const Dataset& dataset,
                           std::span<int64_t> keys) const {
  const std::vector<int64_t> asked(keys.begin(), keys.end());
  CROUPIER_RETURN_IF_ERROR(TryLookUp(dataset, keys));
  const auto missing = std::ranges::find(keys, kNoSample);
  if (missing == keys.end()) return absl::OkStatus();
  return Error(absl::StatusCode::kNotFound, dataset.Label(),
               ": there is no key ", asked[missing - keys.begin()]);
}

absl::StatusOr<Fingerprint> Store::IdentityAt(const Dataset& dataset,
                                              int64_t length) const {
  if (length == dataset.length()) return dataset.identity();
  // These have had no other length.
  if (dataset.selection || dataset.mixture) return Fingerprint();
  if (dataset.schema.range()) return RangeIdentity(dataset.rule, length);
  const int64_t partition = dataset.PartitionOf(length);
  const PartitionEnd before = dataset.Before(partition);
  if (before.samples == length) return before.identity;
  const ColumnSet columns(dataset.schema);
  CROUPIER_ASSIGN_OR_RETURN(auto read, Read(dataset, columns, partition));
  return before.identity.Then(HashSamples(
      columns, read->chunks, length - before.samples, dataset.label_names));
}

}  // namespace croupier
