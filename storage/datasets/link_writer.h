#ifndef CROUPIER_STORAGE_DATASETS_LINK_WRITER_H_
#define CROUPIER_STORAGE_DATASETS_LINK_WRITER_H_

#include <memory>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "samples/partition_builder.h"
#include "storage/catalog.h"
#include "storage/datasets/key_index.h"
#include "storage/datasets/label_names.h"
#include "storage/datasets/linked_dataset.h"
#include "storage/rocks/atomic_write.h"

namespace croupier {

// This payload marks the error of a LinkWriter whose files do not hold the
// samples that the dataset has.
inline constexpr std::string_view kOtherSamples = "croupier/other-samples";

// One call's additions to the index of a linked dataset. Readers see nothing
// until Commit, and a writer that is destroyed before then leaves nothing
// behind. After an error, or after Commit, only destroy it. Not thread-safe.
class LinkWriter {
 public:
  enum class Start : uint8_t {
    kAtEnd,
    // The partitions are given again from the first, and must be the same but
    // for where they lie. The labels keep their numbers.
    kOver,
    // The same, but the labels are numbered afresh.
    kAfresh,
  };

  // `dataset` may be empty and not yet stored. `claim` must be on its name. The
  // arguments must outlive the writer.
  LinkWriter(Database& database, const FieldReader& reader,
             Catalog::Claim& claim, const LinkedDataset& dataset, Start start);

  // Names the call's next label, for a dataset with named labels.
  absl::Status DeclareLabel(std::string_view name) {
    return labels_.Declare(name);
  }

  // Adds a partition. `samples` have no fields, and may have no keys.
  absl::Status Add(const linked::Location& location, v1::Samples samples,
                   std::span<const int64_t> field_bytes);
  void AddFile(linked::LinkedFile file) { files_.push_back(std::move(file)); }
  const std::vector<linked::LinkedFile>& files() const { return files_; }

  // Stores the index, which is durable once this returns OK. A receipt is
  // stored under each of `receipts`. The writer counts the files of `record`.
  absl::StatusOr<storage::ReceiptRecord> Commit(
      const std::string& recipe, storage::LinkRecord record,
      const std::set<std::string>& receipts);

 private:
  Database& database_;
  const FieldReader& reader_;
  Catalog::Claim& claim_;
  const LinkedDataset& old_;

  // The dataset's next state.
  Source::Facts dataset_;
  const ColumnSet columns_;
  const int64_t first_partition_;
  const int64_t first_file_;
  std::vector<PartitionEnd> written_;
  std::vector<linked::LinkedFile> files_;

  LabelTranslator labels_;
  PartitionBuilder builder_;
  KeyIndexBuilder index_;
  AtomicWrite write_;
};

}  // namespace croupier

#endif  // CROUPIER_STORAGE_DATASETS_LINK_WRITER_H_
