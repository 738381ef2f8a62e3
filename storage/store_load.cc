// Reading a folder's records into its catalog.

#include <algorithm>
#include <utility>

#include "base/status.h"
#include "samples/partitioning.h"
#include "storage/rocks/database.h"
#include "storage/rocks/keys.h"
#include "storage/selections/selection.h"
#include "storage/store.h"

namespace croupier {
namespace {

absl::Status Damaged() { return absl::DataLossError("its table is damaged"); }

// `numbers` gets the number that ends each entry's key.
template <typename Entry>
absl::StatusOr<std::vector<Entry>> ReadTable(
    const Database& database, std::string prefix,
    std::vector<uint32_t>* numbers = nullptr) {
  std::vector<Entry> entries;
  CROUPIER_RETURN_IF_ERROR(database.Scan(
      std::move(prefix), [&](std::string_view key, std::string_view entry) {
        if (entry.size() != sizeof(Entry)) return Damaged();
        entries.push_back(Load<Entry>(entry.data()));
        if (numbers != nullptr) numbers->push_back(keys::LastNumber(key));
        return absl::OkStatus();
      }));
  return entries;
}

}  // namespace

absl::Status Store::Load() {
  auto each = [this](std::string prefix, auto load) {
    return database_->Scan(
        std::move(prefix), [&](std::string_view key, std::string_view stored) {
          next_id_ = std::max<uint64_t>(next_id_, keys::LastNumber(key) + 1);
          return load(keys::LastNumber(key), stored);
        });
  };
  std::map<uint64_t, std::shared_ptr<const Dataset>> sources;
  auto publish = [&](absl::StatusOr<Dataset> source) -> absl::Status {
    CROUPIER_RETURN_IF_ERROR(source.status());
    CROUPIER_ASSIGN_OR_RETURN(auto claim, catalog_.ClaimName(source->name));
    const auto shared = std::make_shared<const Dataset>(*std::move(source));
    claim->Publish(sources[shared->id] = shared);
    return absl::OkStatus();
  };
  CROUPIER_RETURN_IF_ERROR(
      each(keys::Catalog(), [&](uint64_t id, std::string_view stored) {
        return publish(LoadDataset(id, stored));
      }));
  CROUPIER_RETURN_IF_ERROR(
      each(keys::Selections(), [&](uint64_t id, std::string_view stored) {
        return publish(LoadSelection(id, stored, sources));
      }));
  CROUPIER_RETURN_IF_ERROR(
      each(keys::Mixtures(), [&](uint64_t id, std::string_view stored) {
        return publish(LoadMixture(id, stored, sources));
      }));
  CROUPIER_RETURN_IF_ERROR(each(
      keys::Pipelines(),
      [&](uint64_t id, std::string_view stored) -> absl::Status {
        CROUPIER_ASSIGN_OR_RETURN(Pipeline pipeline, LoadPipeline(id, stored));
        Publish(std::move(pipeline));
        return absl::OkStatus();
      }));
  // Their ids are not free yet.
  return each(keys::Garbage(),
              [](uint64_t, std::string_view) { return absl::OkStatus(); });
}

absl::StatusOr<Dataset> Store::LoadDataset(uint64_t id,
                                           std::string_view stored) const {
  CROUPIER_ASSIGN_OR_RETURN(auto record,
                            ParseRecord<storage::DatasetRecord>(stored));
  Dataset dataset = {
      .id = id,
      .name = record.name(),
      .schema = record.schema(),
      .rule = record.rule(),
      .uniform_size = UniformPartitionSamples(record.schema(), record.rule()),
      .samples = record.samples(),
      .label_names = {record.label_names().begin(), record.label_names().end()},
      .field_bytes = {record.field_bytes().begin(), record.field_bytes().end()},
  };
  CROUPIER_ASSIGN_OR_RETURN(
      const auto table,
      Annotate(ReadTable<PartitionEnd>(*database_, keys::Table(id)),
               dataset.Label()));
  dataset.table.ReplaceFrom(0, table);
  if (dataset.Before(dataset.partitions()).samples != dataset.samples ||
      record.field_bytes_size() != record.schema().fields_size()) {
    return Annotate(Damaged(), dataset.Label());
  }
  return dataset;
}

absl::StatusOr<Dataset> Store::LoadSelection(
    uint64_t id, std::string_view stored,
    const std::map<uint64_t, std::shared_ptr<const Dataset>>& datasets) const {
  Selection selection;
  CROUPIER_ASSIGN_OR_RETURN(selection.record,
                            ParseRecord<storage::SelectionRecord>(stored));
  const std::string label = "selection " + Quote(selection.record.name());
  const auto found = datasets.find(selection.record.dataset());
  if (found == datasets.end() ||
      found->second->samples < selection.record.dataset_samples()) {
    return absl::DataLossError(label + ": its dataset is missing");
  }
  selection.dataset = found->second;
  CROUPIER_ASSIGN_OR_RETURN(
      const auto table,
      Annotate(ReadTable<PartitionEnd>(*database_, keys::Table(id),
                                       &selection.partitions),
               label));
  return MakeSelection(id, std::move(selection), table);
}

absl::StatusOr<Pipeline> Store::LoadPipeline(uint64_t id,
                                             std::string_view stored) const {
  Pipeline pipeline = {id};
  CROUPIER_ASSIGN_OR_RETURN(pipeline.record,
                            ParseRecord<storage::PipelineRecord>(stored));
  CROUPIER_ASSIGN_OR_RETURN(
      const auto triggers,
      Annotate(ReadTable<Trigger>(*database_, keys::Triggers(id)),
               pipeline.Label()));
  pipeline.triggers.ReplaceFrom(0, triggers);
  return pipeline;
}

}  // namespace croupier
