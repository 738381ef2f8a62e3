#ifndef CROUPIER_STORAGE_ANNOTATIONS_BLOCK_WRITER_H_
#define CROUPIER_STORAGE_ANNOTATIONS_BLOCK_WRITER_H_

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "storage/annotations/annotation.h"
#include "storage/rocks/atomic_write.h"

namespace croupier {

// Adds to `row` the values of one of a partition's samples, without its key, in
// the form that BlockWriter takes.
void EncodeRow(const ColumnSet& columns, const Partition& partition,
               int64_t index, std::string& row);

// Cuts an annotation's values into blocks. Their number does not grow with the
// parent, since sparse values share a block. Not thread-safe.
class BlockWriter {
 public:
  // `record` has the schema and the label names. The writer fills in what
  // follows from the values, and puts the blocks in `write` as those of the
  // source `id`. The arguments must outlive it.
  BlockWriter(const PartitionedSource& parent, uint64_t id,
              storage::AnnotationRecord& record, AtomicWrite& write);

  // Takes the values of one of the parent's samples. The samples must ascend.
  absl::Status Add(int64_t sample, std::string_view row);
  // Call it once, after the last Add.
  absl::StatusOr<std::vector<AnnotationBlock>> Finish();

 private:
  absl::Status EndPartition();
  // Writes the first `count` waiting rows as a block.
  absl::Status WriteBlock(size_t count);

  const PartitionedSource& parent_;
  const uint64_t id_;
  storage::AnnotationRecord& record_;
  AtomicWrite& write_;
  const ColumnSet columns_;
  const std::vector<std::string> label_names_;
  std::vector<AnnotationBlock> blocks_;

  // The rows that wait for a block, and the numbers of their samples.
  std::string rows_;
  std::vector<int64_t> samples_;
  // These say which partition the last rows are of, and where they start.
  int64_t partition_ = 0;
  int64_t partition_end_ = 0;
  size_t earlier_rows_ = 0;
  size_t earlier_bytes_ = 0;
};

}  // namespace croupier

#endif  // CROUPIER_STORAGE_ANNOTATIONS_BLOCK_WRITER_H_
