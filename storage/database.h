// RocksDB, set up for large values that are written once and read whole.

#ifndef CROUPIER_STORAGE_DATABASE_H_
#define CROUPIER_STORAGE_DATABASE_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "rocksdb/db.h"

namespace croupier {

absl::Status FromRocks(const rocksdb::Status& status);

// Iterates over the keys that start with a prefix.
class PrefixIterator {
 public:
  PrefixIterator(rocksdb::DB& db, std::string prefix);

  rocksdb::Iterator* operator->() const { return iterator_.get(); }

 private:
  const std::string lower_;
  const std::string upper_;
  const rocksdb::Slice lower_slice_;
  const rocksdb::Slice upper_slice_;
  std::unique_ptr<rocksdb::Iterator> iterator_;
};

// Thread-safe. Every write is synced before it returns.
class Database {
 public:
  // Creates the folder if need be. `env` is null but in tests.
  // FAILED_PRECONDITION if the folder is in use or from a later release.
  static absl::StatusOr<std::unique_ptr<Database>> Open(
      const std::string& folder, rocksdb::Env* env);

  // The bytes stay valid while the pointer lives, even past the database.
  // NOT_FOUND if absent; DATA_LOSS if damaged.
  absl::StatusOr<std::shared_ptr<const std::string_view>> Get(
      std::string_view key) const;

  PrefixIterator Iterate(std::string prefix) const {
    return {*db_, std::move(prefix)};
  }

  absl::Status Scan(
      std::string prefix,
      absl::FunctionRef<absl::Status(std::string_view, std::string_view)> visit)
      const;

  absl::Status Write(rocksdb::WriteBatch& batch);

  // Moves in SST files that do not overlap, all or none.
  absl::Status Ingest(const std::vector<std::string>& files);

  // Frees the disk space of keys in [begin, end) that have been deleted.
  absl::Status Reclaim(std::string_view begin, std::string_view end);

  // A new path for a temporary file. Open removes any that are left.
  std::string StagingPath();

  const rocksdb::Options& options() const { return options_; }

 private:
  Database() = default;
  absl::Status ClearStaging();
  absl::Status CheckVersion();

  std::string staging_;
  std::atomic<int64_t> next_staging_ = 0;
  std::shared_ptr<rocksdb::Cache> block_cache_;
  rocksdb::Options options_;
  std::unique_ptr<rocksdb::DB> db_;
};

// DATA_LOSS unless `bytes` is a valid `Record`.
template <typename Record>
absl::StatusOr<Record> ParseRecord(std::string_view bytes) {
  Record record;
  if (record.ParseFromString(bytes)) return record;
  return absl::DataLossError("a stored record is damaged");
}

}  // namespace croupier

#endif  // CROUPIER_STORAGE_DATABASE_H_
