#ifndef CROUPIER_STORAGE_SELECTIONS_SELECTION_H_
#define CROUPIER_STORAGE_SELECTIONS_SELECTION_H_

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "sources/partitioned_source.h"
#include "storage/records.pb.h"

namespace croupier {

// Some of its parent's samples, fixed for good and read like a dataset. The
// parent is a dataset, an annotation or another selection. A selection is a
// PrefixSelection or a RowSelection, which differ in how they list the samples.
class Selection : public PartitionedSource {
 public:
  v1::SourceInfo::Kind kind() const final { return v1::SourceInfo::SELECTION; }
  const PartitionedSource& dataset() const final { return parent_->dataset(); }
  const std::vector<std::string>& label_names() const final {
    return parent_->label_names();
  }
  const PartitionedSource* parent() const final { return parent_.get(); }
  absl::StatusOr<int64_t> CountRepeats(int64_t sample) const override;

  // An epoch may take only some of the selection's samples.
  int64_t length() const final;
  absl::StatusOr<SourceOrder> Order(OrderCache& orders, const Cursor& start,
                                    int64_t first_epoch) const final;
  void Summarize(v1::SourceInfo& info) const final;

 protected:
  // `parent` must be at a length that holds all of the selection's `samples`.
  Selection(uint64_t id, const storage::SelectionRecord& record,
            const std::shared_ptr<const PartitionedSource>& parent,
            int64_t samples, int64_t uniform_size, PartitionTable table);

  const storage::SelectionRecord& record() const { return record_; }

  // Replaces each key by the number of its first sample in the parent, or by
  // kNoSample if that sample comes after the last one that is selected.
  absl::Status LookUpInParent(std::span<int64_t> keys) const;

  // Returns the likely size of the variable fields in one of the parent's
  // partitions.
  int64_t LikelyBytesOfParent(int64_t partition) const;

 private:
  const storage::SelectionRecord record_;
  const std::shared_ptr<const PartitionedSource> parent_;
};

// Reads a partition that has only the keys.
absl::StatusOr<std::shared_ptr<const Partition>> ReadKeys(
    const PartitionedSource& source, int64_t partition);

}  // namespace croupier

#endif  // CROUPIER_STORAGE_SELECTIONS_SELECTION_H_
