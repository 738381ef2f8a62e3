#ifndef CROUPIER_STORAGE_GARBAGE_H_
#define CROUPIER_STORAGE_GARBAGE_H_

#include <atomic>
#include <cstdint>
#include <span>

#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "storage/catalog.h"
#include "storage/rocks/database.h"

namespace croupier {

// Frees the space of deleted sources. A deletion marks a source's id as garbage
// in the write that removes its record, so that neither a crash nor a full disk
// can strand its keys. Thread-safe.
class Garbage {
 public:
  Garbage(Database& database, Catalog& catalog)
      : database_(database), catalog_(catalog) {}

  // Adds to `batch` a mark that makes garbage of all the keys that `source`
  // owns.
  static void Mark(uint64_t source, rocksdb::WriteBatch& batch);

  // Deletes what is marked, and returns once its space is free. The caller must
  // not hold the catalog's links_mutex().
  absl::Status Collect();

  // Collects if any of `sources` is marked. Otherwise it only calls Retry, and
  // so does not wait for the collection of another source.
  absl::Status CollectFor(std::span<const uint64_t> sources);

  // Collects if the last Collect failed and no other is running.
  void Retry();

 private:
  absl::Status CollectLocked() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  Database& database_;
  Catalog& catalog_;
  absl::Mutex mutex_;
  std::atomic<bool> pending_ = false;
};

}  // namespace croupier

#endif  // CROUPIER_STORAGE_GARBAGE_H_
