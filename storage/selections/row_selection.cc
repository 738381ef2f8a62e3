#include "storage/selections/row_selection.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/status.h"
#include "samples/excerpt.h"
#include "storage/rocks/database.h"

namespace croupier {

Fingerprint HashRows(int64_t partition, std::string_view rows,
                     std::string_view weights) {
  return Fingerprint().Then(partition).Then(rows).Then(weights);
}

RowSelection::RowSelection(
    const Database& database, uint64_t id,
    const storage::SelectionRecord& record,
    const std::shared_ptr<const PartitionedSource>& parent,
    std::vector<uint32_t> partitions, std::span<const PartitionEnd> table)
    : Selection(id, record, parent, table.empty() ? 0 : table.back().samples,
                /*uniform_size=*/0, TableOf(table)),
      database_(database),
      partitions_(std::move(partitions)) {}

absl::StatusOr<std::shared_ptr<const std::string_view>> RowSelection::ReadList(
    int64_t partition, keys::SelectionColumn column) const {
  auto stored =
      database_.Get(keys::Chunk(id(), partitions_[partition], column));
  CROUPIER_RETURN_IF_ERROR(CheckExists());
  if (absl::IsNotFound(stored.status()))
    stored = absl::DataLossError("a stored list is missing");
  return Annotate(std::move(stored), PartitionName(partition));
}

// The table has the exact size where a row repeats, and otherwise that of the
// parent's whole partition.
int64_t RowSelection::LikelyVariableBytes(int64_t partition) const {
  const int64_t whole = partitions_[partition];
  const int64_t most = VariableBytes(partition);
  if (most != parent()->VariableBytes(whole)) return most;
  return std::min(
      most,
      LikelyBytesOfParent(whole) * Size(partition) / parent()->Size(whole) + 1);
}

absl::StatusOr<RowList> RowSelection::ReadRows(int64_t partition) const {
  CROUPIER_ASSIGN_OR_RETURN(const auto stored,
                            ReadList(partition, keys::kRows));
  auto rows = DecodeRows(*stored, parent()->Size(partitions_[partition]));
  if (rows.ok() && std::ssize(*rows) != Size(partition)) {
    rows = absl::DataLossError("a stored list of rows has the wrong length");
  }
  return Annotate(std::move(rows), PartitionName(partition));
}

absl::StatusOr<std::shared_ptr<const Partition>> RowSelection::Read(
    const ColumnSet& columns, int64_t partition) const {
  const ColumnSet of_parent = OfParent(columns);
  CROUPIER_ASSIGN_OR_RETURN(const auto whole,
                            parent()->Read(of_parent, partitions_[partition]));
  CROUPIER_ASSIGN_OR_RETURN(const RowList rows, ReadRows(partition));
  std::vector<ExcerptBuilder::Move> moves(rows.size());
  for (uint32_t i = 0; i < rows.size(); ++i) moves[i] = {rows[i], i};
  ExcerptBuilder builder(of_parent, std::ssize(rows));
  builder.Take(*whole, moves);
  CROUPIER_ASSIGN_OR_RETURN(std::shared_ptr<const Partition> cut,
                            std::move(builder).Finish());
  return Weighted(std::move(cut), columns, partition, 0);
}

absl::StatusOr<std::shared_ptr<const Partition>> RowSelection::ReadRow(
    const ColumnSet& columns, int64_t partition, int64_t row) const {
  CROUPIER_ASSIGN_OR_RETURN(const RowList rows, ReadRows(partition));
  CROUPIER_ASSIGN_OR_RETURN(
      auto read,
      parent()->ReadRow(OfParent(columns), partitions_[partition], rows[row]));
  return Weighted(std::move(read), columns, partition, row);
}

ColumnSet RowSelection::OfParent(const ColumnSet& columns) const {
  return record().own_weights() ? columns.WithoutWeights() : columns;
}

absl::StatusOr<std::shared_ptr<const Partition>> RowSelection::Weighted(
    std::shared_ptr<const Partition> read, const ColumnSet& columns,
    int64_t partition, int64_t first) const {
  if (!record().own_weights() || !columns.schema().weights()) return read;

  CROUPIER_ASSIGN_OR_RETURN(const auto weights,
                            ReadList(partition, keys::kWeights));
  if (weights->size() != Size(partition) * sizeof(float))
    return absl::DataLossError(PartitionName(partition) +
                               ": its weights are damaged");
  auto weighted =
      WithWeights(*read, columns, {weights->data() + first * sizeof(float)});
  weighted->memory.push_back(weights);
  weighted->bytes += std::ssize(*weights);
  return weighted;
}

absl::Status RowSelection::TryLookUp(std::span<int64_t> keys) const {
  CROUPIER_RETURN_IF_ERROR(LookUpInParent(keys));
  // The samples are taken in order, so that each list is read once.
  std::vector<size_t> order(keys.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t i) { return keys[i]; });
  int64_t read = -1;
  RowList rows;
  // These are read only if the parent has several samples of a key.
  std::shared_ptr<const Partition> parent_keys;
  for (const size_t i : order) {
    const int64_t sample = std::exchange(keys[i], kNoSample);
    if (sample == kNoSample) continue;
    const int64_t of_parent = parent()->PartitionOf(sample);
    const auto found = std::ranges::lower_bound(partitions_, of_parent);
    if (found == partitions_.end() || *found != of_parent) continue;
    const int64_t partition = found - partitions_.begin();
    if (std::exchange(read, partition) != partition) {
      CROUPIER_ASSIGN_OR_RETURN(rows, ReadRows(partition));
      if (parent()->facts().repeats) {
        CROUPIER_ASSIGN_OR_RETURN(parent_keys, ReadKeys(*parent(), of_parent));
      }
    }
    // The selection may have kept only a later copy of the parent's sample.
    const int64_t first = sample - parent()->Start(of_parent);
    const auto row = std::ranges::lower_bound(rows, first);
    if (row == rows.end()) continue;
    if (*row == first || (parent_keys && parent_keys->chunks[0].Key(*row) ==
                                             parent_keys->chunks[0].Key(first)))
      keys[i] = Start(partition) + (row - rows.begin());
  }
  return absl::OkStatus();
}

absl::Status RowSelection::CheckPartition(int64_t partition) const {
  CROUPIER_ASSIGN_OR_RETURN(const auto rows, ReadList(partition, keys::kRows));
  auto weights = std::make_shared<const std::string_view>();
  if (record().own_weights()) {
    CROUPIER_ASSIGN_OR_RETURN(weights, ReadList(partition, keys::kWeights));
  }
  const Fingerprint before =
      partition == 0 ? Fingerprint() : table()[partition - 1].identity;
  if (before.Then(HashRows(partitions_[partition], *rows, *weights)) ==
      table()[partition].identity)
    return absl::OkStatus();
  return absl::DataLossError(PartitionName(partition) +
                             ": its rows do not match their hash");
}

}  // namespace croupier
