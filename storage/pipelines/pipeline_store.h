#ifndef CROUPIER_STORAGE_PIPELINES_PIPELINE_STORE_H_
#define CROUPIER_STORAGE_PIPELINES_PIPELINE_STORE_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "absl/status/statusor.h"
#include "storage/catalog.h"
#include "storage/pipelines/pipeline.h"
#include "storage/rocks/database.h"

namespace croupier {

// The pipelines of a data folder. A SelectionWriter stores their triggers.
// Thread-safe, but calls that change one pipeline must not overlap.
class PipelineStore {
 public:
  PipelineStore(Database& database, Catalog& catalog)
      : database_(database), catalog_(catalog) {}

  // Fails with NOT_FOUND if the pipeline's dataset does not exist.
  absl::StatusOr<std::shared_ptr<const Pipeline>> Create(
      const storage::PipelineRecord& record);
  // Stores the pipeline's record. Fails with NOT_FOUND if the pipeline has been
  // deleted.
  absl::Status Update(Pipeline pipeline);

  // Turns the oldest template into the pipeline `name`. Returns the template's
  // own name, or nullopt if there is no template.
  absl::StatusOr<std::optional<std::string>> TakeTemplate(
      const std::string& name);
  // Undoes TakeTemplate, unless the pipeline has changed since or the
  // template's name has been taken.
  absl::Status ReturnTemplate(const std::string& name,
                              const std::string& own_name);

  // Returns the trigger that fired for this request id, if one has.
  absl::StatusOr<std::optional<int64_t>> FindTrigger(
      const Pipeline& pipeline, std::string_view request_id) const;

  // The default seed is for the pipelines that have none of their own.
  absl::StatusOr<uint64_t> DefaultSeed() const;
  absl::Status SetDefaultSeed(uint64_t seed);

  // The methods below are for the rest of storage/.

  // Makes a pipeline from its record and its stored triggers. If `earlier` is
  // not null, only the triggers that it lacks are read.
  absl::StatusOr<std::shared_ptr<const Pipeline>> Load(
      uint64_t id, std::string_view record, const Pipeline* earlier) const;
  // Fails with NOT_FOUND unless the catalog still has this pipeline.
  absl::Status CheckExists(const Pipeline& pipeline) const;
  // Puts a pipeline in the catalog. It must have been stored already.
  void Publish(Pipeline pipeline);
  // Adds to `batch` the deletion of the pipeline's record and triggers.
  static void Erase(const Pipeline& pipeline, rocksdb::WriteBatch& batch);

 private:
  absl::Status Write(Pipeline pipeline);
  absl::Status Rename(const Pipeline& pipeline, const std::string& name,
                      bool is_template);

  Database& database_;
  Catalog& catalog_;
};

}  // namespace croupier

#endif  // CROUPIER_STORAGE_PIPELINES_PIPELINE_STORE_H_
