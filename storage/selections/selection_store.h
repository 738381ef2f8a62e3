#ifndef CROUPIER_STORAGE_SELECTIONS_SELECTION_STORE_H_
#define CROUPIER_STORAGE_SELECTIONS_SELECTION_STORE_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "storage/pipelines/pipeline_store.h"
#include "storage/records.pb.h"
#include "storage/selections/row_list.h"
#include "storage/selections/selection_writer.h"
#include "storage/source_store.h"

namespace croupier {

// The selections of a data folder.
class SelectionStore final : public SourceStore {
 public:
  SelectionStore(Database& database, Catalog& catalog,
                 PipelineStore& pipelines);

  // Starts a selection of `parent`. `record` has the name, and any of the
  // settings for weights, request, epoch and pipeline. Fails with
  // ALREADY_EXISTS if a source has the name. The SelectionStore must outlive
  // the writer.
  absl::StatusOr<std::unique_ptr<SelectionWriter>> Begin(
      std::shared_ptr<const PartitionedSource> parent,
      storage::SelectionRecord record);

  // Returns the rows of one of `dataset`'s partitions that a pipeline's
  // strategy had used, after the trigger that made `selection`.
  absl::StatusOr<RowList> ReadUsedRows(const Source& selection,
                                       const PartitionedSource& dataset,
                                       int64_t partition) const;

  absl::StatusOr<std::shared_ptr<const Source>> Load(
      uint64_t id, std::string_view record,
      const Loaded& loaded) const override;
  void EraseData(uint64_t id, rocksdb::WriteBatch& batch) const override;
  std::vector<std::string> OtherKeys(uint64_t id) const override;

 private:
  PipelineStore& pipelines_;
};

}  // namespace croupier

#endif  // CROUPIER_STORAGE_SELECTIONS_SELECTION_STORE_H_
