#ifndef CROUPIER_STORAGE_DATASETS_STORED_DATASET_H_
#define CROUPIER_STORAGE_DATASETS_STORED_DATASET_H_

#include <cstdint>
#include <memory>
#include <span>

#include "absl/status/statusor.h"
#include "base/fingerprint.h"
#include "sources/partitioned_source.h"
#include "storage/records.pb.h"

namespace croupier {

class AtomicWrite;
class Database;

// A dataset whose partitions and key index are in RocksDB.
class StoredDataset : public PartitionedSource {
 public:
  // The identity is computed from `table`, and the one in `facts` is ignored.
  // `database` must outlive every read.
  StoredDataset(const Database& database, const Facts& facts,
                const PartitionTable& table);

  v1::SourceInfo::Kind kind() const override { return v1::SourceInfo::DATASET; }
  // Reads a partition unless `length` is at the end of one.
  absl::StatusOr<Fingerprint> IdentityAt(int64_t length) const override;
  absl::StatusOr<std::shared_ptr<const Partition>> Read(
      const ColumnSet& columns, int64_t partition) const override;
  absl::Status TryLookUp(std::span<int64_t> keys) const override;
  bool stores_partitions() const override { return true; }
  absl::Status CheckPartition(int64_t partition) const override;
  absl::Status CheckIndex() const override;

 protected:
  const Database& database_;
};

// Returns the totals and the identity of a dataset's partitions before
// `partition`, which is at most the size of its table.
PartitionEnd EndBefore(const Source::Facts& facts, const PartitionTable& table,
                       int64_t partition);

// Replaces the entries of a dataset's table from `first` on, both in `table`
// and through `write`.
absl::Status PutTable(uint64_t dataset, int64_t first,
                      std::span<const PartitionEnd> ends, PartitionTable& table,
                      AtomicWrite& write);

storage::DatasetRecord RecordOf(const Source::Facts& facts);

// Returns a Range or a StoredDataset, as the schema says.
std::shared_ptr<const PartitionedSource> MakeDataset(
    const Database& database, const Source::Facts& facts,
    const PartitionTable& table);

}  // namespace croupier

#endif  // CROUPIER_STORAGE_DATASETS_STORED_DATASET_H_
