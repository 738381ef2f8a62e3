#ifndef CROUPIER_STORAGE_SELECTIONS_PREFIX_SELECTION_H_
#define CROUPIER_STORAGE_SELECTIONS_PREFIX_SELECTION_H_

#include <cstdint>
#include <memory>
#include <span>

#include "absl/status/statusor.h"
#include "storage/selections/selection.h"

namespace croupier {

// A selection of all of its parent's samples up to some length. It reads the
// parent's own partitions, and stores nothing but its record.
class PrefixSelection final : public Selection {
 public:
  PrefixSelection(uint64_t id, const storage::SelectionRecord& record,
                  const std::shared_ptr<const PartitionedSource>& parent)
      : Selection(id, record, parent, record.parent_samples(),
                  parent->uniform_size(),
                  TableUpTo(*parent, record.parent_samples())) {}

  bool computed() const override { return parent()->computed(); }

  absl::StatusOr<std::shared_ptr<const Partition>> Read(
      const ColumnSet& columns, int64_t partition) const override {
    return parent()->Read(columns, partition);
  }

  absl::StatusOr<std::shared_ptr<const Partition>> ReadRow(
      const ColumnSet& columns, int64_t partition, int64_t row) const override {
    return parent()->ReadRow(columns, partition, row);
  }
  absl::Status TryLookUp(std::span<int64_t> keys) const override {
    return LookUpInParent(keys);
  }

  // A selection of all of its parent has the parent's identity, and so must
  // have its window too.
  int64_t DefaultWindowOf(int64_t samples) const override {
    return samples == parent()->samples() && parent()->parent() != nullptr
               ? parent()->default_window()
               : Selection::DefaultWindowOf(samples);
  }

 protected:
  int64_t LikelyVariableBytes(int64_t partition) const override {
    return LikelyBytesOfParent(partition);
  }
};

}  // namespace croupier

#endif  // CROUPIER_STORAGE_SELECTIONS_PREFIX_SELECTION_H_
