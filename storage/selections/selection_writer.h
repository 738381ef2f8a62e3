#ifndef CROUPIER_STORAGE_SELECTIONS_SELECTION_WRITER_H_
#define CROUPIER_STORAGE_SELECTIONS_SELECTION_WRITER_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "storage/catalog.h"
#include "storage/pipelines/pipeline_store.h"
#include "storage/rocks/atomic_write.h"
#include "storage/rocks/database.h"

namespace croupier {

// Makes one selection. Readers see nothing until Commit, and a writer that is
// destroyed before then leaves nothing behind. Not thread-safe.
class SelectionWriter {
 public:
  // SelectionStore::Begin makes a writer, having claimed the name.
  SelectionWriter(Database& database, Catalog& catalog,
                  PipelineStore& pipelines,
                  std::unique_ptr<Catalog::Claim> claim,
                  std::shared_ptr<const PartitionedSource> parent,
                  storage::SelectionRecord record);

  // Takes the parent's first samples, in constant time and in place of any
  // Add.
  void TakePrefix(int64_t samples) { samples_ = end_ = samples; }

  // Takes rows of one of the parent's partitions. Calls must come in ascending
  // order of partition. The rows must ascend too, and may repeat. If the record
  // has `own_weights`, then `weights` has one for each row. For `used`, see
  // SelectionStore::ReadUsedRows.
  absl::Status Add(int64_t partition, std::span<const uint32_t> rows,
                   std::span<const float> weights,
                   std::span<const uint32_t> used);

  // Returns a number of rows that Add is sure to refuse for one partition, so
  // that a caller that repeats rows can stop there.
  int64_t TooManyRows() const;
  // Returns the error with which Add refuses them.
  static absl::Status TooLarge(int64_t partition);

  int64_t samples() const { return samples_; }
  storage::SelectionRecord& record() { return record_; }

  // A trigger that is stored in the same write as the selection. `pipeline` is
  // the pipeline's state after the trigger, except that Commit adds the
  // trigger's entry to its table.
  struct Firing {
    Pipeline pipeline;
    int64_t arrived = 0;
    std::string request_id;
  };

  // Stores the selection, which is durable once this returns OK. Call it at
  // most once.
  absl::StatusOr<std::shared_ptr<const PartitionedSource>> Commit(
      std::optional<Firing> firing = std::nullopt);

 private:
  // Returns an upper bound on the size of the rows' variable fields.
  absl::StatusOr<int64_t> VariableBytes(int64_t partition,
                                        std::span<const uint32_t> rows);
  // Returns the parent's identities, as far as the selection depends on them.
  absl::StatusOr<std::vector<Fingerprint>> ParentIdentities() const;
  absl::Status Seal();
  FolderVersion VersionNeeded() const;

  Database& database_;
  Catalog& catalog_;
  PipelineStore& pipelines_;
  const std::unique_ptr<Catalog::Claim> claim_;
  const uint64_t id_;
  const std::shared_ptr<const PartitionedSource> parent_;
  storage::SelectionRecord record_;
  // For each entry of the table, the number of the parent's partition.
  std::vector<uint32_t> partitions_;
  std::vector<PartitionEnd> table_;
  int64_t samples_ = 0;
  // One past the number, in the parent, of the last sample that is taken.
  int64_t end_ = 0;
  // This collects the chunks. Seal starts it afresh if the selection turns out
  // to need none.
  std::optional<AtomicWrite> write_;
  bool has_used_ = false;
};

// Returns a PrefixSelection or a RowSelection, as the record says.
std::shared_ptr<const PartitionedSource> MakeSelection(
    const Database& database, uint64_t id,
    const storage::SelectionRecord& record,
    const std::shared_ptr<const PartitionedSource>& parent,
    std::vector<uint32_t> partitions, std::span<const PartitionEnd> table);

}  // namespace croupier

#endif  // CROUPIER_STORAGE_SELECTIONS_SELECTION_WRITER_H_
