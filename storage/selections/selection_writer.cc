#include "storage/selections/selection_writer.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/limits.h"
#include "base/status.h"
#include "samples/schema.h"
#include "storage/former.h"
#include "storage/rocks/keys.h"
#include "storage/selections/prefix_selection.h"
#include "storage/selections/row_selection.h"

namespace croupier {

std::shared_ptr<const PartitionedSource> MakeSelection(
    const Database& database, uint64_t id,
    const storage::SelectionRecord& record,
    const std::shared_ptr<const PartitionedSource>& parent,
    std::vector<uint32_t> partitions, std::span<const PartitionEnd> table) {
  if (record.prefix())
    return std::make_shared<const PrefixSelection>(id, record, parent);
  return std::make_shared<const RowSelection>(database, id, record, parent,
                                              std::move(partitions), table);
}

SelectionWriter::SelectionWriter(
    Database& database, Catalog& catalog, PipelineStore& pipelines,
    std::unique_ptr<Catalog::Claim> claim,
    std::shared_ptr<const PartitionedSource> parent,
    storage::SelectionRecord record)
    : database_(database),
      catalog_(catalog),
      pipelines_(pipelines),
      claim_(std::move(claim)),
      id_(catalog.NewId()),
      parent_(std::move(parent)),
      record_(std::move(record)),
      write_(database) {}

int64_t SelectionWriter::TooManyRows() const {
  return kMaxPartitionBytes / FixedSampleBytes(parent_->schema()) + 1;
}

absl::StatusOr<int64_t> SelectionWriter::VariableBytes(
    int64_t partition, std::span<const uint32_t> rows) {
  // The whole partition's size is the only bound that needs no read.
  int64_t bytes = parent_->VariableBytes(partition);
  if (std::ranges::adjacent_find(rows) == rows.end()) return bytes;
  record_.set_repeats(true);
  const v1::Schema& schema = parent_->schema();
  if (bytes > 0) {
    std::vector<int> variable;
    for (int i = 0; i < schema.fields_size(); ++i) {
      if (IsVariable(schema.fields(i))) variable.push_back(i);
    }
    const ColumnSet columns(schema, false, false, false, variable);
    CROUPIER_ASSIGN_OR_RETURN(const auto read,
                              parent_->Read(columns, partition));
    bytes = 0;
    for (size_t i = 0; i < read->chunks.size(); ++i) {
      const ColumnSpec& spec = columns.specs()[i];
      if (!spec.variable) continue;
      for (const uint32_t row : rows)
        bytes += read->chunks[i].Offset(spec, row + 1) -
                 read->chunks[i].Offset(spec, row);
    }
  }
  if (bytes + std::ssize(rows) * FixedSampleBytes(schema) <= kMaxPartitionBytes)
    return bytes;
  return TooLarge(partition);
}

absl::Status SelectionWriter::TooLarge(int64_t partition) {
  return OverLimit("the samples of partition ", partition,
                   " are drawn so often that they pass the limit of ",
                   FormatBytes(kMaxPartitionBytes),
                   ": draw fewer, or if a few samples take most of the draws, "
                   "even out their scores or lower the temperature");
}

absl::Status SelectionWriter::Add(int64_t partition,
                                  std::span<const uint32_t> rows,
                                  std::span<const float> weights,
                                  std::span<const uint32_t> used) {
  if (!rows.empty()) {
    if (partition > UINT32_MAX) {
      return OverLimit(
          "a selection can draw on the first 2^32 partitions of a range");
    }
    const std::string stored = EncodeRows(rows);
    CROUPIER_RETURN_IF_ERROR(
        write_->Put(keys::Chunk(id_, partition, keys::kRows), stored));
    if (!weights.empty()) {
      CROUPIER_RETURN_IF_ERROR(write_->Put(
          keys::Chunk(id_, partition, keys::kWeights), AsBytes(weights)));
    }
    PartitionEnd end = table_.empty() ? PartitionEnd() : table_.back();
    end.samples = samples_ += std::ssize(rows);
    CROUPIER_ASSIGN_OR_RETURN(const int64_t bytes,
                              VariableBytes(partition, rows));
    end.variable_bytes += bytes;
    end.identity =
        end.identity.Then(HashRows(partition, stored, AsBytes(weights)));
    table_.push_back(end);
    partitions_.push_back(partition);
    end_ = parent_->Start(partition) + rows.back() + 1;
  }
  if (used.empty()) return absl::OkStatus();
  has_used_ = true;
  return write_->Put(keys::Chunk(id_, partition, keys::kUsedRows),
                     EncodeRows(used));
}

// The identity counts the parent only up to the last sample that is taken, so
// the same selection of a dataset that has grown is the same source. A parent
// that never had that length, such as another selection, counts as a whole.
absl::StatusOr<std::vector<Fingerprint>> SelectionWriter::ParentIdentities()
    const {
  CROUPIER_ASSIGN_OR_RETURN(std::vector<Fingerprint> identities,
                            parent_->IdentitiesAt(end_));
  if (identities[0] != Fingerprint()) return identities;
  CROUPIER_ASSIGN_OR_RETURN(identities,
                            parent_->IdentitiesAt(parent_->length()));
  for (Fingerprint& identity : identities)
    identity = identity.Then("up to").Then(end_);
  return identities;
}

absl::Status SelectionWriter::Seal() {
  record_.set_parent_samples(end_);
  record_.set_prefix(samples_ == end_ && !record_.own_weights() &&
                     !record_.repeats());
  if (record_.prefix()) {
    table_.clear();
    partitions_.clear();
    if (!has_used_) write_.emplace(database_);
  }
  CROUPIER_ASSIGN_OR_RETURN(const auto parents, ParentIdentities());
  const auto derive = [this](Fingerprint identity) {
    if (!table_.empty()) identity = identity.Then(table_.back().identity);
    if (record_.epoch_samples() == 0) return identity;
    return identity.Then(record_.epoch_samples())
        .Then(record_.epochs_overlap() ? 1 : 0);
  };
  SetIdentities(parents, derive, record_);
  for (size_t i = 0; i < table_.size(); ++i) {
    CROUPIER_RETURN_IF_ERROR(
        write_->Put(keys::Table(id_) + keys::Number(partitions_[i]),
                    AsBytes(std::span(&table_[i], 1))));
  }
  return absl::OkStatus();
}

FolderVersion SelectionWriter::VersionNeeded() const {
  return parent_->parent() != nullptr ||
                 (record_.repeats() && !record_.own_weights())
             ? FolderVersion::kCuration
             : FolderVersion::kSelections;
}

absl::StatusOr<std::shared_ptr<const PartitionedSource>>
SelectionWriter::Commit(std::optional<Firing> firing) {
  CROUPIER_RETURN_IF_ERROR(Seal());
  std::map<std::string, std::string> records = {
      {keys::Selections() + keys::Number(id_), record_.SerializeAsString()}};
  auto made = MakeSelection(database_, id_, record_, parent_,
                            std::move(partitions_), table_);
  if (firing) {
    Pipeline& pipeline = firing->pipeline;
    const int64_t number = pipeline.triggers.size();
    const Trigger trigger = {firing->arrived, made->samples(),
                             made->identity()};
    pipeline.triggers.ReplaceFrom(number, {&trigger, 1});
    records[keys::Pipelines() + keys::Number(pipeline.id)] =
        pipeline.record.SerializeAsString();
    AppendValue(trigger,
                records[keys::Triggers(pipeline.id) + keys::Number(number)]);
    if (!firing->request_id.empty()) {
      records[keys::TriggerRequest(pipeline.id, firing->request_id)] =
          keys::Number(number);
    }
  }
  for (const auto& [key, value] : records)
    CROUPIER_RETURN_IF_ERROR(write_->Put(key, value));

  absl::MutexLock lock(catalog_.links_mutex());
  CROUPIER_RETURN_IF_ERROR(parent_->CheckExists());
  if (firing)
    CROUPIER_RETURN_IF_ERROR(pipelines_.CheckExists(firing->pipeline));
  CROUPIER_RETURN_IF_ERROR(database_.RaiseVersion(VersionNeeded()));
  CROUPIER_RETURN_IF_ERROR(write_->Commit());
  claim_->Publish(made);
  if (firing) pipelines_.Publish(std::move(firing->pipeline));
  return made;
}

}  // namespace croupier
