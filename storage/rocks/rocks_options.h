// RocksDB's settings, for large values that are written once and read whole.

#ifndef CROUPIER_STORAGE_ROCKS_ROCKS_OPTIONS_H_
#define CROUPIER_STORAGE_ROCKS_ROCKS_OPTIONS_H_

#include <memory>

#include "base/limits.h"
#include "rocksdb/options.h"

namespace croupier {

inline constexpr int64_t kBlockBytes = 4 * kKiB;

// Partitions are cached elsewhere. This cache is there because only a block in
// a cache can be handed out without a copy.
std::shared_ptr<rocksdb::Cache> MakeBlockCache();

// While a PastTheCache lives, its thread reads every block from disk, even one
// that is in the block cache.
class PastTheCache {
 public:
  PastTheCache();
  ~PastTheCache();
};

rocksdb::Options MakeRocksOptions(std::shared_ptr<rocksdb::Cache> block_cache);

}  // namespace croupier

#endif  // CROUPIER_STORAGE_ROCKS_ROCKS_OPTIONS_H_
