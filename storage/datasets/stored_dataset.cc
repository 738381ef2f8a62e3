#include "storage/datasets/stored_dataset.h"

#include <string>
#include <utility>
#include <vector>

#include "base/status.h"
#include "samples/partitioning.h"
#include "sources/range.h"
#include "storage/datasets/key_index.h"
#include "storage/rocks/atomic_write.h"
#include "storage/rocks/database.h"
#include "storage/rocks/keys.h"

namespace croupier {
namespace {

Source::Facts WithIdentity(Source::Facts facts, const PartitionTable& table) {
  facts.identity = EndBefore(facts, table, table.size()).identity;
  return facts;
}

}  // namespace

PartitionEnd EndBefore(const Source::Facts& facts, const PartitionTable& table,
                       int64_t partition) {
  if (partition > 0) return table[partition - 1];
  const Fingerprint empty = EmptyIdentity(facts.schema, facts.rule);
  return {0, 0, facts.linked ? empty.Then("linked 1") : empty};
}

absl::Status PutTable(uint64_t dataset, int64_t first,
                      std::span<const PartitionEnd> ends, PartitionTable& table,
                      AtomicWrite& write) {
  table.ReplaceFrom(first, ends);
  for (const PartitionEnd& end : ends)
    CROUPIER_RETURN_IF_ERROR(
        write.Put(keys::Table(dataset) + keys::Number(first++),
                  AsBytes(std::span(&end, 1))));
  return absl::OkStatus();
}

storage::DatasetRecord RecordOf(const Source::Facts& facts) {
  storage::DatasetRecord record;
  record.set_name(facts.name);
  *record.mutable_schema() = facts.schema;
  *record.mutable_rule() = facts.rule;
  record.set_samples(facts.samples);
  record.mutable_field_bytes()->Add(facts.field_bytes.begin(),
                                    facts.field_bytes.end());
  record.mutable_label_names()->Add(facts.label_names.begin(),
                                    facts.label_names.end());
  return record;
}

std::shared_ptr<const PartitionedSource> MakeDataset(
    const Database& database, const Source::Facts& facts,
    const PartitionTable& table) {
  if (facts.schema.range()) return std::make_shared<const Range>(facts);
  return std::make_shared<const StoredDataset>(database, facts, table);
}

StoredDataset::StoredDataset(const Database& database, const Facts& facts,
                             const PartitionTable& table)
    : PartitionedSource(
          WithIdentity(facts, table),
          facts.linked ? 0 : UniformPartitionSamples(facts.schema, facts.rule),
          table),
      database_(database) {}

absl::StatusOr<Fingerprint> StoredDataset::IdentityAt(int64_t length) const {
  if (length == samples()) return identity();
  const int64_t partition = PartitionOf(length);
  const PartitionEnd before = EndBefore(facts(), table(), partition);
  if (before.samples == length) return before.identity;
  const ColumnSet columns(schema());
  CROUPIER_ASSIGN_OR_RETURN(const auto read, Read(columns, partition));
  return before.identity.Then(HashSamples(
      columns, read->chunks, length - before.samples, label_names()));
}

absl::StatusOr<std::shared_ptr<const Partition>> StoredDataset::Read(
    const ColumnSet& columns, int64_t partition) const {
  auto read = std::make_shared<Partition>();
  for (const ColumnSpec& spec : columns.specs()) {
    auto stored = database_.Get(keys::Chunk(id(), partition, spec.id));
    // A deletion may drop a chunk's file before that of an older version.
    CROUPIER_RETURN_IF_ERROR(CheckExists());
    if (absl::IsNotFound(stored.status()))
      stored = absl::DataLossError("a stored column is missing");
    const absl::StatusOr<Chunk> chunk =
        stored.ok() ? DecodeChunk(spec, Size(partition), **stored)
                    : stored.status();
    if (!chunk.ok()) return Annotate(chunk.status(), PartitionName(partition));
    read->chunks.push_back(*chunk);
    read->bytes += std::ssize(**stored);
    read->memory.push_back(*std::move(stored));
  }
  return read;
}

absl::Status StoredDataset::TryLookUp(std::span<int64_t> keys) const {
  return Annotate(LookUpKeys(database_, id(), samples(), keys), DisplayName());
}

absl::Status StoredDataset::CheckPartition(int64_t partition) const {
  const ColumnSet columns(schema());
  CROUPIER_ASSIGN_OR_RETURN(const auto read, Read(columns, partition));
  const std::string name = PartitionName(partition);
  const int64_t size = Size(partition);
  const Fingerprint hash =
      HashSamples(columns, read->chunks, size, label_names());
  if (EndBefore(facts(), table(), partition).identity.Then(hash) !=
      table()[partition].identity) {
    return absl::DataLossError(name + ": its samples do not match their hash");
  }
  return absl::OkStatus();
}

// Looking each key up would read a block of the index for it. Two sums over the
// same pairs of a key and a sample take one pass each.
absl::Status StoredDataset::CheckIndex() const {
  const ColumnSet keys_alone(schema(), false, false, false, {});
  uint64_t expected = 0;
  for (int64_t partition = 0; partition < partitions(); ++partition) {
    const auto read = Read(keys_alone, partition);
    // CheckPartition reports a damaged partition.
    if (absl::IsDataLoss(read.status())) return absl::OkStatus();
    CROUPIER_RETURN_IF_ERROR(read.status());
    const int64_t start = Start(partition);
    for (int64_t row = Size(partition) - 1; row >= 0; --row)
      expected += IndexTerm((*read)->chunks[0].Key(row), start + row);
  }
  CROUPIER_ASSIGN_OR_RETURN(
      const uint64_t found,
      Annotate(SumIndex(database_, id(), samples()), "in the key index"));
  if (found == expected) return absl::OkStatus();
  return absl::DataLossError(
      "in the key index, a key is missing or points elsewhere");
}

}  // namespace croupier
