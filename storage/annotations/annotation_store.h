#ifndef CROUPIER_STORAGE_ANNOTATIONS_ANNOTATION_STORE_H_
#define CROUPIER_STORAGE_ANNOTATIONS_ANNOTATION_STORE_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "storage/records.pb.h"
#include "storage/source_store.h"

namespace croupier {

class BlockWriter;

// The annotations of a data folder.
class AnnotationStore final : public SourceStore {
 public:
  AnnotationStore(Database& database, Catalog& catalog);

  using SourceStore::ClaimNewName;

  // Stores an annotation of all of `parent`, with the values that `write` adds,
  // or stores nothing. `record` has the name, the schema, the label names and
  // the request's id.
  //
  // If `claim` is null, the name must be taken. The call then stores nothing,
  // and returns that source if it is the same annotation.
  absl::StatusOr<std::shared_ptr<const Source>> Create(
      Catalog::Claim* claim,
      const std::shared_ptr<const PartitionedSource>& parent,
      storage::AnnotationRecord record,
      absl::FunctionRef<absl::Status(BlockWriter&)> write);

  absl::StatusOr<std::shared_ptr<const Source>> Load(
      uint64_t id, std::string_view record,
      const Loaded& loaded) const override;
  void EraseData(uint64_t id, rocksdb::WriteBatch& batch) const override;
  std::vector<std::string> OtherKeys(uint64_t id) const override;

 private:
  absl::StatusOr<std::shared_ptr<const Source>> FindSame(
      const storage::AnnotationRecord& record) const;
};

}  // namespace croupier

#endif  // CROUPIER_STORAGE_ANNOTATIONS_ANNOTATION_STORE_H_
