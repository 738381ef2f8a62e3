#ifndef CROUPIER_STORAGE_SELECTIONS_PREFIX_SELECTION_H_
#define CROUPIER_STORAGE_SELECTIONS_PREFIX_SELECTION_H_

#include <cstdint>
#include <memory>
#include <span>

#include "absl/status/statusor.h"
#include "storage/selections/selection.h"

namespace croupier {

// A selection of all of a dataset's samples up to some length. It reads the
// dataset's own partitions, and stores nothing but its record.
class PrefixSelection final : public Selection {
 public:
  PrefixSelection(uint64_t id, const storage::SelectionRecord& record,
                  const std::shared_ptr<const PartitionedSource>& dataset)
      : Selection(id, record, dataset, record.parent_samples(),
                  dataset->uniform_size(),
                  TableUpTo(*dataset, record.parent_samples())) {}

  bool computed() const override { return dataset().computed(); }

  absl::StatusOr<std::shared_ptr<const Partition>> Read(
      const ColumnSet& columns, int64_t partition) const override {
    return dataset().Read(columns, partition);
  }

  absl::StatusOr<std::shared_ptr<const Partition>> ReadRow(
      const ColumnSet& columns, int64_t partition, int64_t row) const override {
    return dataset().ReadRow(columns, partition, row);
  }
  absl::Status TryLookUp(std::span<int64_t> keys) const override {
    return LookUpInDataset(keys);
  }
};

}  // namespace croupier

#endif  // CROUPIER_STORAGE_SELECTIONS_PREFIX_SELECTION_H_
