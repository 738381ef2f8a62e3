#ifndef CROUPIER_STORAGE_SELECTIONS_SELECTION_WRITER_H_
#define CROUPIER_STORAGE_SELECTIONS_SELECTION_WRITER_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "storage/rocks/atomic_write.h"
#include "storage/store.h"

namespace croupier {

// Makes one selection. Nothing shows until Commit, and nothing stays if it is
// destroyed before. Not thread-safe.
class SelectionWriter {
 public:
  // `record` has the name, and any of the weights, request, epoch and pipeline
  // settings. ALREADY_EXISTS if a source has the name.
  static absl::StatusOr<std::unique_ptr<SelectionWriter>> Begin(
      Store& store, std::shared_ptr<const Dataset> dataset,
      storage::SelectionRecord record);

  // Takes the dataset's first samples, in constant time and in place of any
  // Add.
  void TakePrefix(int64_t samples) { samples_ = end_ = samples; }

  // Takes rows of one of the dataset's partitions, which must ascend.
  // Rows with weights may repeat. `weights`
  // has one for each where the record says so. For `used`, see ReadUsedRows.
  absl::Status Add(int64_t partition, std::span<const uint32_t> rows,
                   std::span<const float> weights,
                   std::span<const uint32_t> used);

  int64_t samples() const { return samples_; }
  storage::SelectionRecord& record() { return selection_.record; }

  // A trigger that is stored in the same step. `pipeline` is as it is after it,
  // but for the entry in its table.
  struct Firing {
    Pipeline pipeline;
    int64_t arrived = 0;
    std::string request_id;
  };

  // Durable once it returns OK. Call it at most once.
  absl::StatusOr<std::shared_ptr<const Dataset>> Commit(
      std::optional<Firing> firing = std::nullopt);

 private:
  SelectionWriter(Store& store, std::unique_ptr<Catalog::Claim> claim,
                  Selection selection);

  // A bound on those of the rows.
  absl::StatusOr<int64_t> VariableBytes(int64_t partition,
                                        std::span<const uint32_t> rows);
  absl::Status Seal();

  Store& store_;
  const std::unique_ptr<Catalog::Claim> claim_;
  const uint64_t id_;
  Selection selection_;
  std::vector<PartitionEnd> table_;
  int64_t samples_ = 0;
  // The dataset's sample after the last that is taken.
  int64_t end_ = 0;
  // The chunks, unless the selection turns out to need none.
  std::optional<AtomicWrite> write_;
  bool has_used_ = false;
};

}  // namespace croupier

#endif  // CROUPIER_STORAGE_SELECTIONS_SELECTION_WRITER_H_
