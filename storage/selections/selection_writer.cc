#include "storage/selections/selection_writer.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/limits.h"
#include "base/status.h"
#include "storage/rocks/database.h"
#include "storage/rocks/keys.h"
#include "storage/selections/selection.h"

namespace croupier {

SelectionWriter::SelectionWriter(Store& store,
                                 std::unique_ptr<Catalog::Claim> claim,
                                 Selection selection)
    : store_(store),
      claim_(std::move(claim)),
      id_(store.next_id_++),
      selection_(std::move(selection)),
      write_(store.database()) {}

absl::StatusOr<std::unique_ptr<SelectionWriter>> SelectionWriter::Begin(
    Store& store, std::shared_ptr<const Dataset> dataset,
    storage::SelectionRecord record) {
  CROUPIER_RETURN_IF_ERROR(CheckName("selection name", record.name()));
  CROUPIER_ASSIGN_OR_RETURN(auto claim, store.ClaimNewName(record.name()));
  record.set_dataset(dataset->id);
  return std::unique_ptr<SelectionWriter>(new SelectionWriter(
      store, std::move(claim), {std::move(record), std::move(dataset)}));
}

absl::StatusOr<int64_t> SelectionWriter::VariableBytes(
    int64_t partition, std::span<const uint32_t> rows) {
  const Dataset& dataset = *selection_.dataset;
  // All of the partition's, which is the only bound that needs no read.
  int64_t bytes = dataset.Before(partition + 1).variable_bytes -
                  dataset.Before(partition).variable_bytes;
  if (std::ranges::adjacent_find(rows) == rows.end()) return bytes;
  selection_.record.set_repeats(true);
  const ColumnSet columns(dataset.schema);
  if (bytes > 0) {
    CROUPIER_ASSIGN_OR_RETURN(const auto read,
                              store_.Read(dataset, columns, partition));
    bytes = 0;
    for (size_t i = 0; i < read->chunks.size(); ++i) {
      const ColumnSpec& spec = columns.specs()[i];
      if (!spec.variable) continue;
      for (const uint32_t row : rows)
        bytes += read->chunks[i].Offset(spec, row + 1) -
                 read->chunks[i].Offset(spec, row);
    }
  }
  if (bytes + std::ssize(rows) * columns.fixed_bytes() <= kMaxPartitionBytes)
    return bytes;
  return OverLimit("the samples of partition ", partition,
                   " are drawn so often that they pass the limit of ",
                   FormatBytes(kMaxPartitionBytes),
                   ": draw fewer, or even out the scores");
}

absl::Status SelectionWriter::Add(int64_t partition,
                                  std::span<const uint32_t> rows,
                                  std::span<const float> weights,
                                  std::span<const uint32_t> used) {
  const Dataset& dataset = *selection_.dataset;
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
    selection_.partitions.push_back(partition);
    end_ = dataset.Start(partition) + rows.back() + 1;
  }
  if (used.empty()) return absl::OkStatus();
  has_used_ = true;
  return write_->Put(keys::Chunk(id_, partition, keys::kUsedRows),
                     EncodeRows(used));
}

// The identity counts the dataset only up to the last sample that is taken, so
// the same selection of a dataset that has grown is the same source.
absl::Status SelectionWriter::Seal() {
  storage::SelectionRecord& record = selection_.record;
  record.set_dataset_samples(end_);
  record.set_prefix(samples_ == end_ && !record.own_weights());
  CROUPIER_ASSIGN_OR_RETURN(Fingerprint identity,
                            store_.IdentityAt(*selection_.dataset, end_));
  if (record.prefix()) {
    table_.clear();
    selection_.partitions.clear();
    if (!has_used_) write_.emplace(store_.database());
  } else if (!table_.empty()) {
    identity = identity.Then(table_.back().identity);
  }
  if (record.epoch_samples() > 0) {
    identity = identity.Then(record.epoch_samples())
                   .Then(record.epochs_overlap() ? 1 : 0);
  }
  record.set_identity(identity.bytes());
  for (size_t i = 0; i < table_.size(); ++i) {
    CROUPIER_RETURN_IF_ERROR(
        write_->Put(keys::Table(id_) + keys::Number(selection_.partitions[i]),
                    AsBytes(std::span(&table_[i], 1))));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<const Dataset>> SelectionWriter::Commit(
    std::optional<Firing> firing) {
  CROUPIER_RETURN_IF_ERROR(Seal());
  std::map<std::string, std::string> records = {
      {keys::Selections() + keys::Number(id_),
       selection_.record.SerializeAsString()},
      {keys::Version(), std::string(kVersionWithSelections)}};
  auto made = std::make_shared<const Dataset>(
      MakeSelection(id_, std::move(selection_), table_));
  if (firing) {
    Pipeline& pipeline = firing->pipeline;
    const int64_t number = pipeline.triggers.size();
    const Trigger trigger = {firing->arrived, made->samples, made->identity()};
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

  absl::MutexLock lock(store_.links_mutex_);
  CROUPIER_RETURN_IF_ERROR(made->base().CheckExists());
  if (firing)
    CROUPIER_RETURN_IF_ERROR(store_.CheckStillThere(firing->pipeline));
  CROUPIER_RETURN_IF_ERROR(write_->Commit());
  claim_->Publish(made);
  if (firing) store_.Publish(std::move(firing->pipeline));
  return made;
}

}  // namespace croupier
