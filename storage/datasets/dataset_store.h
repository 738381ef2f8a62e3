#ifndef CROUPIER_STORAGE_DATASETS_DATASET_STORE_H_
#define CROUPIER_STORAGE_DATASETS_DATASET_STORE_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "storage/datasets/ingest.h"
#include "storage/datasets/linked_dataset.h"
#include "storage/garbage.h"
#include "storage/source_store.h"

namespace croupier {

struct IngestOptions {
  std::string dataset;
  // A schema creates the dataset if there is none, and must otherwise match the
  // dataset's.
  std::optional<v1::Schema> schema;
  v1::PartitionRule rule;
  // A dataset takes an ingest with a given id once. An empty id is not checked.
  std::string request_id;
};

// The datasets of a data folder, ranges and linked ones included.
class DatasetStore final : public SourceStore {
 public:
  DatasetStore(Database& database, Catalog& catalog, Garbage& garbage);

  // Starts an append. Fails with ABORTED while the dataset has another ingest.
  // The DatasetStore must outlive the ingest.
  absl::StatusOr<std::unique_ptr<Ingest>> BeginIngest(
      const IngestOptions& options);

  // Returns an empty linked dataset that is not yet stored: see LinkWriter.
  absl::StatusOr<std::shared_ptr<const LinkedDataset>> NewLinked(
      const IngestOptions& options);

  // Linked datasets read their fields through this, and fail until it has been
  // set. Set it before the first read.
  FieldReader& field_reader() { return field_reader_; }

  absl::StatusOr<std::shared_ptr<const Source>> Load(
      uint64_t id, std::string_view record,
      const Loaded& loaded) const override;
  // Loads a dataset that `earlier` is a shorter length of, and reads only the
  // end of its table. Returns null if the record is another dataset's.
  absl::StatusOr<std::shared_ptr<const Source>> LoadLonger(
      const Source& earlier, std::string_view record) const;
  void EraseData(uint64_t id, rocksdb::WriteBatch& batch) const override;
  std::vector<std::string> OtherKeys(uint64_t id) const override;

 private:
  // Returns an empty dataset that is not yet stored.
  absl::StatusOr<std::shared_ptr<const PartitionedSource>> NewDataset(
      const IngestOptions& options);

  // `earlier` may be null.
  absl::StatusOr<std::shared_ptr<const Source>> LoadAfter(
      const PartitionedSource* earlier, uint64_t id,
      const storage::DatasetRecord& stored) const;

  Garbage& garbage_;
  FieldReader field_reader_ = [](auto&&...) {
    return absl::FailedPreconditionError("this program reads no linked files");
  };
};

}  // namespace croupier

#endif  // CROUPIER_STORAGE_DATASETS_DATASET_STORE_H_
