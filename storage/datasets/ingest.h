#ifndef CROUPIER_STORAGE_DATASETS_INGEST_H_
#define CROUPIER_STORAGE_DATASETS_INGEST_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "proto/samples.pb.h"
#include "samples/partition_builder.h"
#include "storage/catalog.h"
#include "storage/datasets/key_index.h"
#include "storage/datasets/label_names.h"
#include "storage/rocks/atomic_write.h"
#include "storage/rocks/extension.h"

namespace croupier {

struct Receipt {
  int64_t appended = 0;
  // The dataset's length just after the ingest.
  int64_t samples = 0;
};

// Appends a piece that a client has sent to `whole`, and fails if that passes
// the limits on one message with its pieces.
absl::Status JoinUploaded(const v1::Schema& schema, v1::Samples piece,
                          v1::Samples& whole);

// One append to one dataset, from DatasetStore::BeginIngest. Readers see
// nothing until Commit, and an ingest that is destroyed before then leaves
// nothing behind. After an error, or after Commit, only destroy it. Not
// thread-safe.
class Ingest {
 public:
  // Starts an append to `dataset`. `claim` must be on the dataset's name.
  // `is_new` says that the dataset is not stored yet.
  static absl::StatusOr<std::unique_ptr<Ingest>> Begin(
      Database& database, std::unique_ptr<Catalog::Claim> claim,
      const PartitionedSource& dataset, bool is_new,
      const std::string& request_id);

  // Returns the receipt of an earlier ingest with this request id, if one was
  // committed. In that case nothing is left to do.
  const std::optional<Receipt>& earlier() const { return earlier_; }

  bool creates_dataset() const { return creates_dataset_; }

  // Names the ingest's next label, for a dataset with named labels.
  absl::Status DeclareLabel(std::string_view name);

  // Takes whole samples, or a piece that later calls complete.
  absl::Status Add(v1::Samples piece);

  // Stores the samples, which are durable once this returns OK.
  absl::StatusOr<Receipt> Commit();

 private:
  Ingest(Database& database, std::unique_ptr<Catalog::Claim> claim,
         const PartitionedSource& dataset, std::string request_id);

  absl::Status AddWhole(const v1::Samples& samples);
  // `last` says that the ingest has no more samples.
  absl::Status FinishPartition(bool last = false);
  // Stores a chunk of the reopened partition, which stays the dataset's last.
  absl::Status ExtendChunk(int column, std::string_view chunk);

  // The claim is declared first, so that it is released last.
  std::unique_ptr<Catalog::Claim> claim_;
  Database& database_;
  const std::string request_id_;
  std::optional<Receipt> earlier_;
  bool creates_dataset_ = false;

  // These two become the dataset's next state.
  Source::Facts dataset_;
  PartitionTable table_;
  const int64_t old_samples_;
  const ColumnSet columns_;
  v1::Samples pieces_;

  // `written_` has the table entries of the partitions that have been written,
  // from `first_partition_` on.
  int64_t first_partition_;
  std::vector<PartitionEnd> written_;
  // The sections of the reopened partition's chunks as they are stored, by
  // column. Chunks that are too small to be worth extending are left out.
  std::map<int, Sections> reopened_;

  LabelTranslator labels_;
  PartitionBuilder builder_;
  KeyIndexBuilder index_;
  AtomicWrite write_;
};

}  // namespace croupier

#endif  // CROUPIER_STORAGE_DATASETS_INGEST_H_
