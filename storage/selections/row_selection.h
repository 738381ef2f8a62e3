#ifndef CROUPIER_STORAGE_SELECTIONS_ROW_SELECTION_H_
#define CROUPIER_STORAGE_SELECTIONS_ROW_SELECTION_H_

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "base/fingerprint.h"
#include "storage/rocks/keys.h"
#include "storage/selections/row_list.h"
#include "storage/selections/selection.h"

namespace croupier {

class Database;

// A selection that stores a list of rows, and perhaps their weights, for each
// of the parent's partitions that it draws on. Each list makes one partition
// of the selection.
class RowSelection final : public Selection {
 public:
  // `partitions` has the number of the parent's partition for each entry of
  // `table`. `database` must outlive every read.
  RowSelection(const Database& database, uint64_t id,
               const storage::SelectionRecord& record,
               const std::shared_ptr<const PartitionedSource>& parent,
               std::vector<uint32_t> partitions,
               std::span<const PartitionEnd> table);

  absl::StatusOr<std::shared_ptr<const Partition>> Read(
      const ColumnSet& columns, int64_t partition) const override;
  absl::StatusOr<std::shared_ptr<const Partition>> ReadRow(
      const ColumnSet& columns, int64_t partition, int64_t row) const override;
  absl::Status TryLookUp(std::span<int64_t> keys) const override;
  bool stores_partitions() const override { return true; }
  // Checks the lists, and not the parent's samples.
  absl::Status CheckPartition(int64_t partition) const override;

 protected:
  int64_t LikelyVariableBytes(int64_t partition) const override;

 private:
  absl::StatusOr<std::shared_ptr<const std::string_view>> ReadList(
      int64_t partition, keys::SelectionColumn column) const;
  // Returns the rows that one of the selection's partitions takes from the
  // parent's partition.
  absl::StatusOr<RowList> ReadRows(int64_t partition) const;

  // Returns the columns that are read from the parent.
  ColumnSet OfParent(const ColumnSet& columns) const;

  // Gives `read`, which has the partition's rows from `first` on, the
  // selection's own weights if they are wanted.
  absl::StatusOr<std::shared_ptr<const Partition>> Weighted(
      std::shared_ptr<const Partition> read, const ColumnSet& columns,
      int64_t partition, int64_t first) const;

  const Database& database_;
  const std::vector<uint32_t> partitions_;
};

// Returns the hash that extends a selection's identity by the stored lists for
// one of the parent's partitions.
Fingerprint HashRows(int64_t partition, std::string_view rows,
                     std::string_view weights);

}  // namespace croupier

#endif  // CROUPIER_STORAGE_SELECTIONS_ROW_SELECTION_H_
