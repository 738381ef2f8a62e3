#ifndef CROUPIER_STORAGE_MIXTURES_MIXTURE_STORE_H_
#define CROUPIER_STORAGE_MIXTURES_MIXTURE_STORE_H_

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "storage/records.pb.h"
#include "storage/source_store.h"

namespace croupier {

// The mixtures of a data folder. Each is one record, and owns no other keys.
class MixtureStore final : public SourceStore {
 public:
  MixtureStore(Database& database, Catalog& catalog);

  // Stores a mixture of `sources`. `record` must be complete except for its
  // parts' ids. Fails with ALREADY_EXISTS if a source has the name.
  absl::StatusOr<std::shared_ptr<const Source>> Create(
      storage::MixtureRecord record,
      std::span<const std::shared_ptr<const PartitionedSource>> sources);

  absl::StatusOr<std::shared_ptr<const Source>> Load(
      uint64_t id, std::string_view record,
      const Loaded& loaded) const override;
  void EraseData(uint64_t /*id*/,
                 rocksdb::WriteBatch& /*batch*/) const override {}
  std::vector<std::string> OtherKeys(uint64_t /*id*/) const override {
    return {};
  }
};

}  // namespace croupier

#endif  // CROUPIER_STORAGE_MIXTURES_MIXTURE_STORE_H_
