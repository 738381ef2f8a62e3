#include "storage/rocks/rocks_options.h"

#include <utility>

#include "rocksdb/advanced_cache.h"
#include "rocksdb/cache.h"
#include "rocksdb/sst_partitioner.h"
#include "rocksdb/table.h"
#include "storage/rocks/keys.h"

namespace croupier {
namespace {

thread_local int past_the_cache = 0;

// A cache that finds nothing while the thread has a PastTheCache. RocksDB has
// no read option that skips the cache.
class BlockCache : public rocksdb::CacheWrapper {
 public:
  using CacheWrapper::CacheWrapper;
  const char* Name() const override { return "CroupierBlockCache"; }

  Handle* Lookup(const rocksdb::Slice& key, const CacheItemHelper* helper,
                 CreateContext* context, Priority priority,
                 rocksdb::Statistics* statistics) override {
    if (past_the_cache > 0) return nullptr;
    return target_->Lookup(key, helper, context, priority, statistics);
  }
};

}  // namespace

PastTheCache::PastTheCache() { ++past_the_cache; }
PastTheCache::~PastTheCache() { --past_the_cache; }

std::shared_ptr<rocksdb::Cache> MakeBlockCache() {
  return std::make_shared<BlockCache>(
      rocksdb::NewLRUCache(kMiB, /*num_shard_bits=*/2));
}

rocksdb::Options MakeRocksOptions(std::shared_ptr<rocksdb::Cache> block_cache) {
  rocksdb::BlockBasedTableOptions table;
  table.format_version = 6;
  table.checksum = rocksdb::kXXH3;
  table.block_cache = std::move(block_cache);
  // A large value gets a block of its own, so one column is read alone.
  table.block_size = kBlockBytes;
  table.block_size_deviation = 99;

  rocksdb::Options options;
  options.create_if_missing = true;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  options.compression = rocksdb::kNoCompression;
  // No file mixes datasets, so deleting one drops files and rewrites nothing.
  options.sst_partitioner_factory =
      rocksdb::NewSstPartitionerFixedPrefixFactory(keys::kSectionBytes);
  // A torn last record was never acknowledged. Damage before it is an error.
  options.wal_recovery_mode =
      rocksdb::WALRecoveryMode::kTolerateCorruptedTailRecords;
  options.write_buffer_size = 16 * kMiB;
  options.bytes_per_sync = 8 * kMiB;
  options.allow_fallocate = false;
  options.max_open_files = 4096;
  // Chunks are read whole: page by page, a cold disk would be far slower.
  options.advise_random_on_open = false;
  options.info_log_level = rocksdb::WARN_LEVEL;
  options.keep_log_file_num = 4;
  return options;
}

}  // namespace croupier
