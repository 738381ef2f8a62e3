#include "storage/selections/selection.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "absl/numeric/int128.h"
#include "base/status.h"
#include "samples/excerpt.h"
#include "storage/datasets/key_index.h"
#include "storage/rocks/database.h"
#include "storage/rocks/keys.h"

namespace croupier {
namespace {

std::string NameOf(const Dataset& selection, int64_t partition) {
  return absl::StrCat(selection.Label(), ", partition ", partition);
}

absl::StatusOr<std::shared_ptr<const std::string_view>> ReadChunk(
    const Database& database, const Dataset& selection, int64_t partition,
    keys::SelectionColumn column) {
  auto stored = database.Get(keys::Chunk(
      selection.id, selection.selection->partitions[partition], column));
  CROUPIER_RETURN_IF_ERROR(selection.CheckExists());
  if (absl::IsNotFound(stored.status()))
    stored = absl::DataLossError("a stored list is missing");
  return Annotate(std::move(stored), NameOf(selection, partition));
}

}  // namespace

Dataset MakeSelection(uint64_t id, Selection selection,
                      std::span<const PartitionEnd> table) {
  const storage::SelectionRecord& record = selection.record;
  const Dataset& base = *selection.dataset;
  Dataset made = {.id = id,
                  .name = record.name(),
                  .schema = base.schema,
                  .rule = base.rule};
  if (record.prefix()) {
    made.samples = record.dataset_samples();
    made.uniform_size = base.uniform_size;
    if (made.samples > 0 && !base.schema.range()) {
      const int64_t last = base.PartitionOf(made.samples - 1);
      const PartitionEnd end = {made.samples, base.table[last].variable_bytes};
      made.table = base.table;
      made.table.ReplaceFrom(last, {&end, 1});
    }
  } else {
    made.schema.clear_range();
    if (record.own_weights()) made.schema.set_weights(true);
    made.table.ReplaceFrom(0, table);
    made.samples = table.empty() ? 0 : table.back().samples;
  }
  for (const int64_t bytes : base.field_bytes) {
    made.field_bytes.push_back(
        static_cast<int64_t>(absl::int128(bytes) * made.samples /
                             std::max<int64_t>(base.samples, 1)));
  }
  made.selection = std::make_shared<const Selection>(std::move(selection));
  return made;
}

Fingerprint HashRows(int64_t partition, std::string_view rows,
                     std::string_view weights) {
  return Fingerprint().Then(partition).Then(rows).Then(weights);
}

absl::StatusOr<RowList> ReadRows(const Database& database,
                                 const Dataset& selection, int64_t partition) {
  CROUPIER_ASSIGN_OR_RETURN(
      const auto stored,
      ReadChunk(database, selection, partition, keys::kRows));
  auto rows = DecodeRows(
      *stored,
      selection.base().Size(selection.selection->partitions[partition]));
  if (rows.ok() && std::ssize(*rows) != selection.Size(partition)) {
    rows = absl::DataLossError("a stored list of rows has the wrong length");
  }
  return Annotate(std::move(rows), NameOf(selection, partition));
}

absl::StatusOr<std::shared_ptr<const Partition>> CutPartition(
    const Database& database, const Dataset& selection,
    const ColumnSet& columns, int64_t partition, const Partition& whole) {
  CROUPIER_ASSIGN_OR_RETURN(const RowList rows,
                            ReadRows(database, selection, partition));
  std::vector<ExcerptBuilder::Move> moves(rows.size());
  for (uint32_t i = 0; i < rows.size(); ++i) moves[i] = {rows[i], i};
  const bool own_weights =
      selection.selection->record.own_weights() && columns.schema().weights();
  const ColumnSet stored_columns =
      own_weights ? columns.WithoutWeights() : columns;
  ExcerptBuilder builder(stored_columns, std::ssize(rows));
  builder.Take(whole, moves);
  CROUPIER_ASSIGN_OR_RETURN(std::shared_ptr<const Partition> cut,
                            std::move(builder).Finish());
  if (!own_weights) return cut;

  CROUPIER_ASSIGN_OR_RETURN(
      const auto weights,
      ReadChunk(database, selection, partition, keys::kWeights));
  if (weights->size() != rows.size() * sizeof(float)) {
    return absl::DataLossError(NameOf(selection, partition) +
                               ": its weights are damaged");
  }
  auto weighted = std::make_shared<Partition>(*cut);
  const auto column =
      std::ranges::find(columns.specs(), ColumnSpec::kWeights, &ColumnSpec::id);
  weighted->chunks.insert(
      weighted->chunks.begin() + (column - columns.specs().begin()),
      {weights->data()});
  weighted->memory.push_back(weights);
  weighted->bytes += std::ssize(*weights);
  return weighted;
}

absl::Status Renumber(const Database& database, const Dataset& selection,
                      std::span<int64_t> samples) {
  const Dataset& base = selection.base();
  const std::vector<uint32_t>& partitions = selection.selection->partitions;
  // In order, so that each list is read once.
  std::vector<size_t> order(samples.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t i) { return samples[i]; });
  int64_t read = -1;
  RowList rows;
  for (const size_t i : order) {
    const int64_t sample = std::exchange(samples[i], kNoSample);
    if (sample == kNoSample) continue;
    const int64_t of_base = base.PartitionOf(sample);
    const auto found = std::ranges::lower_bound(partitions, of_base);
    if (found == partitions.end() || *found != of_base) continue;
    const int64_t partition = found - partitions.begin();
    if (std::exchange(read, partition) != partition) {
      CROUPIER_ASSIGN_OR_RETURN(rows, ReadRows(database, selection, partition));
    }
    const auto row =
        std::ranges::equal_range(rows, sample - base.Start(of_base));
    if (!row.empty())
      samples[i] = selection.Start(partition) + (row.begin() - rows.begin());
  }
  return absl::OkStatus();
}

absl::StatusOr<int64_t> CountRepeats(const Database& database,
                                     const Dataset& selection, int64_t sample) {
  const int64_t partition = selection.PartitionOf(sample);
  CROUPIER_ASSIGN_OR_RETURN(const RowList rows,
                            ReadRows(database, selection, partition));
  return std::ranges::ssize(std::ranges::equal_range(
      rows, rows[sample - selection.Start(partition)]));
}

absl::Status CheckRows(const Database& database, const Dataset& selection,
                       int64_t partition) {
  CROUPIER_ASSIGN_OR_RETURN(
      const auto rows, ReadChunk(database, selection, partition, keys::kRows));
  auto weights = std::make_shared<const std::string_view>();
  if (selection.selection->record.own_weights()) {
    CROUPIER_ASSIGN_OR_RETURN(
        weights, ReadChunk(database, selection, partition, keys::kWeights));
  }
  const Fingerprint before =
      partition == 0 ? Fingerprint() : selection.table[partition - 1].identity;
  if (before.Then(HashRows(selection.selection->partitions[partition], *rows,
                           *weights)) == selection.table[partition].identity) {
    return absl::OkStatus();
  }
  return absl::DataLossError(NameOf(selection, partition) +
                             ": its rows do not match their hash");
}

absl::StatusOr<RowList> ReadUsedRows(const Database& database,
                                     const Dataset& selection,
                                     const Dataset& dataset,
                                     int64_t partition) {
  const auto stored =
      database.Get(keys::Chunk(selection.id, partition, keys::kUsedRows));
  CROUPIER_RETURN_IF_ERROR(selection.CheckExists());
  if (absl::IsNotFound(stored.status())) return RowList();
  CROUPIER_RETURN_IF_ERROR(Annotate(stored.status(), selection.Label()));
  return Annotate(DecodeRows(**stored, dataset.Size(partition)),
                  selection.Label());
}

}  // namespace croupier
