#include "storage/datasets/linked_dataset.h"

#include "base/status.h"
#include "samples/schema.h"
#include "storage/datasets/stored_location.h"
#include "storage/rocks/database.h"
#include "storage/rocks/keys.h"

namespace croupier {
namespace {

Source::Facts AsLinked(Source::Facts facts, const storage::LinkRecord& record) {
  facts.linked = {record.reads_rows(), record.remote(),
                  facts.linked ? facts.linked->generation
                               : std::make_shared<std::atomic<int64_t>>()};
  return facts;
}

}  // namespace

ColumnSet IndexedColumns(const v1::Schema& schema) {
  return {schema, HasLabels(schema), schema.timestamps(), schema.weights(), {}};
}

LinkedDataset::LinkedDataset(const Database& database,
                             const FieldReader& reader, const Facts& facts,
                             const PartitionTable& table,
                             const storage::LinkRecord& record)
    : StoredDataset(database, AsLinked(facts, record), table),
      reader_(reader),
      record_(record) {}

absl::StatusOr<std::vector<linked::LinkedFile>> LinkedDataset::ListFiles()
    const {
  std::vector<linked::LinkedFile> files;
  CROUPIER_RETURN_IF_ERROR(database_.Scan(
      keys::Files(id()), [&](auto, std::string_view stored) -> absl::Status {
        CROUPIER_ASSIGN_OR_RETURN(files.emplace_back(),
                                  ParseRecord<linked::LinkedFile>(stored));
        return absl::OkStatus();
      }));
  files.resize(std::min<int64_t>(std::ssize(files), record_.files()));
  return files;
}

absl::StatusOr<Fingerprint> LinkedDataset::IdentityAt(int64_t length) const {
  if (length == samples()) return identity();
  const int64_t partition = PartitionOf(length);
  const PartitionEnd before = EndBefore(facts(), table(), partition);
  return before.samples == length ? before.identity
                                  : table()[partition].identity.Then(length);
}

absl::StatusOr<linked::Location> LinkedDataset::ReadLocation(
    int64_t partition) const {
  auto stored =
      database_.Get(keys::Chunk(id(), partition, keys::kLocationColumn));
  CROUPIER_RETURN_IF_ERROR(CheckExists());
  if (absl::IsNotFound(stored.status()))
    stored = absl::DataLossError("a stored location is missing");
  return Annotate(stored.ok() ? DecodeLocation(**stored) : stored.status(),
                  PartitionName(partition));
}

absl::StatusOr<linked::Recipe> LinkedDataset::ReadRecipe(
    const linked::Location& location) const {
  auto stored = database_.Get(keys::Recipe(id(), location.recipe()));
  CROUPIER_RETURN_IF_ERROR(CheckExists());
  if (absl::IsNotFound(stored.status()))
    stored = absl::DataLossError("a stored recipe is missing");
  return Annotate(
      stored.ok() ? ParseRecord<linked::Recipe>(**stored) : stored.status(),
      DisplayName());
}

absl::StatusOr<std::shared_ptr<const Partition>> LinkedDataset::ReadSome(
    const ColumnSet& columns, int64_t partition, std::optional<int> row) const {
  Partition fields;
  if (!columns.schema().fields().empty()) {
    CROUPIER_ASSIGN_OR_RETURN(const linked::Location location,
                              ReadLocation(partition));
    // A checksum of a whole partition cannot check one row.
    if (row && !location.checksums().empty() &&
        location.checksums_size() != schema().fields_size() * location.rows())
      return StoredDataset::ReadRow(columns, partition, *row);
    CROUPIER_ASSIGN_OR_RETURN(const linked::Recipe recipe,
                              ReadRecipe(location));
    CROUPIER_ASSIGN_OR_RETURN(
        fields, Annotate(reader_(recipe, location, schema(), columns, row),
                         DisplayName()));
  }
  const ColumnSet indexed = IndexedColumns(columns.schema());
  CROUPIER_ASSIGN_OR_RETURN(const auto stored,
                            StoredDataset::Read(indexed, partition));
  std::vector<Chunk> chunks = stored->chunks;
  for (size_t i = 0; row && i < chunks.size(); ++i) {
    chunks[i].first_key += *row;
    if (chunks[i].values != nullptr)
      chunks[i].values += *row * indexed.specs()[i].row_bytes;
  }
  fields.chunks.insert(fields.chunks.begin(), chunks.begin(), chunks.end());
  fields.memory.push_back(stored);
  fields.bytes += stored->bytes;
  return std::make_shared<const Partition>(std::move(fields));
}

absl::StatusOr<std::shared_ptr<const Partition>> LinkedDataset::Read(
    const ColumnSet& columns, int64_t partition) const {
  return ReadSome(columns, partition, std::nullopt);
}

absl::StatusOr<std::shared_ptr<const Partition>> LinkedDataset::ReadRow(
    const ColumnSet& columns, int64_t partition, int64_t row) const {
  if (!record_.reads_rows())
    return StoredDataset::ReadRow(columns, partition, row);
  return ReadSome(columns, partition, row);
}

absl::Status LinkedDataset::CheckPartition(int64_t partition) const {
  const ColumnSet indexed = IndexedColumns(schema());
  CROUPIER_ASSIGN_OR_RETURN(const auto read, Read(indexed, partition));
  CROUPIER_ASSIGN_OR_RETURN(const linked::Location location,
                            ReadLocation(partition));
  CROUPIER_RETURN_IF_ERROR(ReadRecipe(location).status());
  if (EndBefore(facts(), table(), partition)
          .identity
          .Then(HashSamples(indexed, read->chunks, Size(partition),
                            label_names()))
          .Then(HashLocation(location)) == table()[partition].identity)
    return absl::OkStatus();
  return absl::DataLossError(PartitionName(partition) +
                             ": its index does not match its hash");
}

absl::Status LinkedDataset::CheckFiles(int64_t partition) const {
  return Read(ColumnSet(schema()), partition).status();
}

void LinkedDataset::Summarize(v1::SourceInfo& info) const {
  StoredDataset::Summarize(info);
  v1::LinkInfo& link = *info.mutable_link();
  link.set_format(record_.format());
  link.set_files(record_.files());
  *link.mutable_paths() = record_.paths();
}

}  // namespace croupier
