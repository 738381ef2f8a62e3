#ifndef CROUPIER_STORAGE_PACKINGS_PACKING_STORE_H_
#define CROUPIER_STORAGE_PACKINGS_PACKING_STORE_H_

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "order/buckets.h"
#include "order/packs.h"
#include "storage/packings/bucketed_source.h"
#include "storage/records.pb.h"
#include "storage/rocks/atomic_write.h"
#include "storage/source_store.h"

namespace croupier {

// The packed sources of a data folder, or else its bucketed ones.
class PackingStore final : public SourceStore {
 public:
  // Collects the groups of a new source, in order. Destroying it before Commit
  // leaves nothing behind. Not thread-safe.
  class Writer {
   public:
    Writer(PackingStore& store, std::unique_ptr<Catalog::Claim> claim,
           std::shared_ptr<const PartitionedSource> parent,
           storage::PackingRecord record);

    // Each takes the parent's partitions [first, end), and the lengths of their
    // samples. Use the one for the store's kind.
    void AddPacks(int64_t first, int64_t end,
                  std::span<const uint32_t> lengths);
    absl::Status AddBuckets(int64_t first, int64_t end,
                            std::span<const uint32_t> lengths);

    // Fails if the documents have no token.
    absl::StatusOr<std::shared_ptr<const Source>> Commit();

   private:
    void AddGroup(PartitionGroup group, const Fingerprint& contents);

    PackingStore& store_;
    const std::unique_ptr<Catalog::Claim> claim_;
    const uint64_t id_;
    const std::shared_ptr<const PartitionedSource> parent_;
    storage::PackingRecord record_;
    v1::Packing& packing_ = *record_.mutable_packing();
    std::vector<PartitionGroup> groups_;
    BucketedSource::Ends ends_;
    AtomicWrite write_;
  };

  // `kind` is PACKED or BUCKETED.
  PackingStore(Database& database, Catalog& catalog, v1::SourceInfo::Kind kind);

  // `record` has the name, the request's id and arguments, and valid settings.
  // Fails with ALREADY_EXISTS if a source has the name.
  absl::StatusOr<std::unique_ptr<Writer>> Begin(
      std::shared_ptr<const PartitionedSource> parent,
      storage::PackingRecord record);

  absl::StatusOr<std::shared_ptr<const Source>> Load(
      uint64_t id, std::string_view record,
      const Loaded& loaded) const override;
  void EraseData(uint64_t id, rocksdb::WriteBatch& batch) const override;
  std::vector<std::string> OtherKeys(uint64_t id) const override;

 private:
  absl::StatusOr<std::shared_ptr<const Source>> Make(
      uint64_t id, const storage::PackingRecord& record,
      std::shared_ptr<const PartitionedSource> parent,
      std::vector<PartitionGroup> groups, BucketedSource::Ends ends) const;

  const bool buckets_;
};

}  // namespace croupier

#endif  // CROUPIER_STORAGE_PACKINGS_PACKING_STORE_H_
