#ifndef CROUPIER_STORAGE_ANNOTATIONS_ANNOTATION_H_
#define CROUPIER_STORAGE_ANNOTATIONS_ANNOTATION_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "sources/partitioned_source.h"
#include "storage/records.pb.h"

namespace croupier {

class Database;

// Describes one block of an annotation, which holds all the new values of some
// consecutive partitions. A block is stored as a partition is, with the numbers
// of the parent's samples as its keys. This struct is stored on disk byte for
// byte as it lies in memory.
struct AnnotationBlock {
  int64_t first_sample = 0;
  int64_t last_sample = 0;
  int64_t samples = 0;
  int64_t variable_bytes = 0;
  Fingerprint hash;
};
static_assert(sizeof(AnnotationBlock) == 48);

// Returns the columns of the blocks of an annotation with this schema. Every
// field has null flags there.
ColumnSet BlockColumns(v1::Schema stored);

// Returns the schema of the samples of an annotation of `parent`.
v1::Schema AnnotatedSchema(const v1::Schema& parent,
                           const storage::AnnotationRecord& record);

// Returns an annotation's identity at a length where its parent has `parent`.
Fingerprint AnnotatedIdentity(const Fingerprint& parent,
                              const storage::AnnotationRecord& record);

// A parent's first samples, with other values in some columns, or with further
// columns. It has the parent's partitions and order, and stores only the new
// values.
class Annotation final : public PartitionedSource {
 public:
  // `parent` may have grown since the record was made. `database` must outlive
  // every read.
  Annotation(const Database& database, uint64_t id,
             const storage::AnnotationRecord& record,
             const std::shared_ptr<const PartitionedSource>& parent,
             std::vector<AnnotationBlock> blocks);

  const storage::AnnotationRecord& record() const { return record_; }

  v1::SourceInfo::Kind kind() const override {
    return v1::SourceInfo::ANNOTATION;
  }
  const PartitionedSource& dataset() const override {
    return parent_->dataset();
  }
  const PartitionedSource* parent() const override { return parent_.get(); }

  int64_t length() const override;
  absl::StatusOr<Fingerprint> IdentityAt(int64_t length) const override;
  absl::StatusOr<std::vector<Fingerprint>> IdentitiesAt(
      int64_t length) const override;
  absl::StatusOr<SourceOrder> Order(OrderCache& orders, const Cursor& start,
                                    int64_t first_epoch) const override;
  int64_t DefaultWindowOf(int64_t samples) const override {
    return parent_->DefaultWindowOf(samples);
  }

  absl::StatusOr<std::shared_ptr<const Partition>> Read(
      const ColumnSet& columns, int64_t partition) const override;
  absl::StatusOr<std::shared_ptr<const Partition>> ReadRow(
      const ColumnSet& columns, int64_t partition, int64_t row) const override;
  absl::Status TryLookUp(std::span<int64_t> keys) const override;
  absl::StatusOr<int64_t> CountRepeats(int64_t sample) const override {
    return parent_->CountRepeats(sample);
  }

  bool stores_partitions() const override { return true; }
  // Checks the block that starts in the partition, and not the parent.
  absl::Status CheckPartition(int64_t partition) const override;

  void Summarize(v1::SourceInfo& info) const override;
  void Describe(v1::SourceInfo& info) const override;

 protected:
  int64_t LikelyVariableBytes(int64_t partition) const override;

 private:
  using ParentRead =
      absl::FunctionRef<absl::StatusOr<std::shared_ptr<const Partition>>(
          const ColumnSet&)>;

  // Where the values of one of this source's columns lie.
  struct Origin {
    const ColumnSpec* in_parent = nullptr;
    const ColumnSpec* in_block = nullptr;
  };

  // The new values among some consecutive samples. They are those of `block`
  // from its entry `first` on, for these rows.
  struct Listed {
    int64_t block = 0;
    int64_t first = 0;
    std::vector<uint32_t> rows;
  };

  static PartitionTable TableWith(const PartitionedSource& parent,
                                  const storage::AnnotationRecord& record,
                                  std::span<const AnnotationBlock> blocks);

  // Adds one of a block's chunks to `out`.
  absl::Status ReadChunk(int64_t block, const ColumnSpec& spec,
                         Partition& out) const;
  // Returns the first block that ends at or after a sample.
  int64_t BlockFrom(int64_t sample) const;
  absl::StatusOr<Listed> ListedAmong(int64_t start, int64_t size) const;
  // Reads the samples [start, start + size), which lie in one partition.
  // `read` gives the same samples of the parent.
  absl::StatusOr<std::shared_ptr<const Partition>> ReadSamples(
      const ColumnSet& columns, int64_t start, int64_t size,
      ParentRead read) const;

  const Database& database_;
  const storage::AnnotationRecord record_;
  const std::shared_ptr<const PartitionedSource> parent_;
  const std::vector<AnnotationBlock> blocks_;
  const ColumnSet parent_columns_;
  const ColumnSet block_columns_;
  // This is indexed by a column's id. It points into the two sets above.
  std::vector<Origin> origins_;
};

}  // namespace croupier

#endif  // CROUPIER_STORAGE_ANNOTATIONS_ANNOTATION_H_
