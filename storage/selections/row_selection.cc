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
    const std::shared_ptr<const PartitionedSource>& dataset,
    std::vector<uint32_t> partitions, std::span<const PartitionEnd> table)
    : Selection(id, record, dataset, table.empty() ? 0 : table.back().samples,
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
// dataset's whole partition.
int64_t RowSelection::LikelyVariableBytes(int64_t partition) const {
  const int64_t whole = partitions_[partition];
  const int64_t most = VariableBytes(partition);
  if (most != dataset().VariableBytes(whole)) return most;
  return std::min(most, most * Size(partition) / dataset().Size(whole) + 1);
}

absl::StatusOr<RowList> RowSelection::ReadRows(int64_t partition) const {
  CROUPIER_ASSIGN_OR_RETURN(const auto stored,
                            ReadList(partition, keys::kRows));
  auto rows = DecodeRows(*stored, dataset().Size(partitions_[partition]));
  if (rows.ok() && std::ssize(*rows) != Size(partition)) {
    rows = absl::DataLossError("a stored list of rows has the wrong length");
  }
  return Annotate(std::move(rows), PartitionName(partition));
}

absl::StatusOr<std::shared_ptr<const Partition>> RowSelection::Read(
    const ColumnSet& columns, int64_t partition) const {
  const ColumnSet of_dataset = OfDataset(columns);
  CROUPIER_ASSIGN_OR_RETURN(const auto whole,
                            dataset().Read(of_dataset, partitions_[partition]));
  CROUPIER_ASSIGN_OR_RETURN(const RowList rows, ReadRows(partition));
  std::vector<ExcerptBuilder::Move> moves(rows.size());
  for (uint32_t i = 0; i < rows.size(); ++i) moves[i] = {rows[i], i};
  ExcerptBuilder builder(of_dataset, std::ssize(rows));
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
      dataset().ReadRow(OfDataset(columns), partitions_[partition], rows[row]));
  return Weighted(std::move(read), columns, partition, row);
}

ColumnSet RowSelection::OfDataset(const ColumnSet& columns) const {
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
  CROUPIER_RETURN_IF_ERROR(LookUpInDataset(keys));
  // The samples are taken in order, so that each list is read once.
  std::vector<size_t> order(keys.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t i) { return keys[i]; });
  int64_t read = -1;
  RowList rows;
  for (const size_t i : order) {
    const int64_t sample = std::exchange(keys[i], kNoSample);
    if (sample == kNoSample) continue;
    const int64_t of_dataset = dataset().PartitionOf(sample);
    const auto found = std::ranges::lower_bound(partitions_, of_dataset);
    if (found == partitions_.end() || *found != of_dataset) continue;
    const int64_t partition = found - partitions_.begin();
    if (std::exchange(read, partition) != partition) {
      CROUPIER_ASSIGN_OR_RETURN(rows, ReadRows(partition));
    }
    const auto row =
        std::ranges::equal_range(rows, sample - dataset().Start(of_dataset));
    if (!row.empty()) keys[i] = Start(partition) + (row.begin() - rows.begin());
  }
  return absl::OkStatus();
}

absl::StatusOr<int64_t> RowSelection::CountRepeats(int64_t sample) const {
  if (!record().repeats()) return 1;
  const int64_t partition = PartitionOf(sample);
  CROUPIER_ASSIGN_OR_RETURN(const RowList rows, ReadRows(partition));
  return std::ranges::ssize(
      std::ranges::equal_range(rows, rows[sample - Start(partition)]));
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
