#ifndef CROUPIER_STORAGE_DATASETS_LINKED_DATASET_H_
#define CROUPIER_STORAGE_DATASETS_LINKED_DATASET_H_

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "proto/locations.pb.h"
#include "storage/datasets/stored_dataset.h"
#include "storage/records.pb.h"

namespace croupier {

// Reads fields from linked files: see ingest::LocationReader::Read.
using FieldReader = std::function<absl::StatusOr<Partition>(
    const linked::Recipe&, const linked::Location&, const v1::Schema&,
    const ColumnSet&, std::optional<int> row)>;

// A dataset whose keys, labels, timestamps and weights are in RocksDB, and
// whose fields stay in the user's files. No partition spans two files.
class LinkedDataset final : public StoredDataset {
 public:
  // `database` and `reader` must outlive every read.
  LinkedDataset(const Database& database, const FieldReader& reader,
                const Facts& facts, const PartitionTable& table,
                const storage::LinkRecord& record);

  const storage::LinkRecord& record() const { return record_; }
  absl::StatusOr<std::vector<linked::LinkedFile>> ListFiles() const;

  absl::StatusOr<Fingerprint> IdentityAt(int64_t length) const override;
  absl::StatusOr<std::shared_ptr<const Partition>> Read(
      const ColumnSet& columns, int64_t partition) const override;
  absl::StatusOr<std::shared_ptr<const Partition>> ReadRow(
      const ColumnSet& columns, int64_t partition, int64_t row) const override;
  absl::Status CheckPartition(int64_t partition) const override;
  absl::Status CheckFiles(int64_t partition) const override;
  void Summarize(v1::SourceInfo& info) const override;

 private:
  absl::StatusOr<linked::Location> ReadLocation(int64_t partition) const;
  absl::StatusOr<linked::Recipe> ReadRecipe(
      const linked::Location& location) const;
  absl::StatusOr<std::shared_ptr<const Partition>> ReadSome(
      const ColumnSet& columns, int64_t partition,
      std::optional<int> row) const;

  const FieldReader& reader_;
  const storage::LinkRecord record_;
};

// Returns the columns of `schema` that a linked dataset stores.
ColumnSet IndexedColumns(const v1::Schema& schema);

}  // namespace croupier

#endif  // CROUPIER_STORAGE_DATASETS_LINKED_DATASET_H_
