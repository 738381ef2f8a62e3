#ifndef CROUPIER_STORAGE_GARBAGE_H_
#define CROUPIER_STORAGE_GARBAGE_H_

#include <atomic>
#include <cstdint>

#include "absl/status/status.h"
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

  // Deletes what is marked, and returns once its space is free. The caller
  // holds the catalog's links_mutex(), unless the store is still being opened.
  absl::Status Collect();

  // Collects if the last Collect failed and no deletion is running.
  void Retry();

 private:
  Database& database_;
  Catalog& catalog_;
  std::atomic<bool> pending_ = false;
};

}  // namespace croupier

#endif  // CROUPIER_STORAGE_GARBAGE_H_
