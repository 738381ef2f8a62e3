#include "storage/rocks/rocks_options.h"

#include <sys/resource.h>

#include <algorithm>
#include <utility>

#include "rocksdb/advanced_cache.h"
#include "rocksdb/cache.h"
#include "rocksdb/listener.h"
#include "rocksdb/sst_partitioner.h"
#include "rocksdb/table.h"
#include "storage/rocks/extension.h"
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

// Lets DB::Resume go on after an I/O error. RocksDB counts every such error but
// a full disk as fatal, even a moment's lack of descriptors. Resuming is as
// safe as after a full disk: it writes the memtable out, and starts a new log
// and, if need be, a new manifest.
class ResumableErrors : public rocksdb::EventListener {
 public:
  void OnBackgroundError(rocksdb::BackgroundErrorReason /*reason*/,
                         rocksdb::Status* error) override {
    if (error->IsIOError() && error->severity() == rocksdb::Status::kFatalError)
      *error = rocksdb::Status(*error, rocksdb::Status::kHardError);
  }
};

// Returns how many table files to keep open. Most of the process's descriptors
// are left for clients, and for the copy that a backup opens to check it.
int MostOpenFiles() {
  rlimit files = {};
  getrlimit(RLIMIT_NOFILE, &files);
  return static_cast<int>(std::clamp<rlim_t>(files.rlim_cur / 4, 32, 4096));
}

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
  // Each deleted range in memory slows the reads there.
  options.memtable_max_range_deletions = 256;
  options.bytes_per_sync = 8 * kMiB;
  options.allow_fallocate = false;
  options.max_open_files = MostOpenFiles();
  options.table_cache_numshardbits = 2;
  options.listeners.push_back(std::make_shared<ResumableErrors>());
  options.merge_operator = MakeExtender();
  // A read joins at most this many extensions from memory.
  options.max_successive_merges = 32;
  options.strict_max_successive_merges = true;
  // Chunks are read whole: page by page, a cold disk would be far slower.
  options.advise_random_on_open = false;
  options.info_log_level = rocksdb::WARN_LEVEL;
  options.keep_log_file_num = 4;
  return options;
}

}  // namespace croupier
