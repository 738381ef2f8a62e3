#ifndef CROUPIER_STORAGE_SOURCE_STORE_H_
#define CROUPIER_STORAGE_SOURCE_STORE_H_

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "sources/source.h"
#include "storage/catalog.h"
#include "storage/rocks/database.h"

namespace croupier {

// Keeps the records of one kind of source. The Store loads, deletes and checks
// every kind through this interface. Thread-safe.
class SourceStore {
 public:
  // The sources that have been loaded so far, by id.
  using Loaded = std::map<uint64_t, std::shared_ptr<const Source>>;

  // The key of a source's record is `record_prefix` and then its id.
  SourceStore(Database& database, Catalog& catalog, std::string record_prefix)
      : database_(database),
        catalog_(catalog),
        record_prefix_(std::move(record_prefix)) {}
  virtual ~SourceStore() = default;

  const std::string& record_prefix() const { return record_prefix_; }
  std::string RecordKey(uint64_t id) const;

  // Makes a source from its stored record. Fails with DATA_LOSS if the record
  // is damaged, or if a source that it uses is not among `loaded`.
  virtual absl::StatusOr<std::shared_ptr<const Source>> Load(
      uint64_t id, std::string_view record, const Loaded& loaded) const = 0;

  // Adds to `batch` the deletion of the keys that the source owns, or a mark
  // that leaves them to Garbage. The caller deletes the record.
  virtual void EraseData(uint64_t id, rocksdb::WriteBatch& batch) const = 0;

  // Returns the prefixes of the source's keys that
  // PartitionedSource::CheckPartition does not read, so that a check can read
  // them too.
  virtual std::vector<std::string> OtherKeys(uint64_t id) const = 0;

 protected:
  // Fails with ALREADY_EXISTS if a source has the name.
  absl::StatusOr<std::unique_ptr<Catalog::Claim>> ClaimNewName(
      std::string_view name);

  // Returns the loaded source with that id if it has at least `samples`
  // samples, and otherwise null.
  static std::shared_ptr<const PartitionedSource> FindLoaded(
      const Loaded& loaded, uint64_t id, int64_t samples);

  Database& database_;
  Catalog& catalog_;

 private:
  const std::string record_prefix_;
};

}  // namespace croupier

#endif  // CROUPIER_STORAGE_SOURCE_STORE_H_
