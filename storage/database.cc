#include "storage/database.h"

#include <filesystem>
#include <utility>

#include "absl/strings/match.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "rocksdb/cache.h"
#include "rocksdb/convenience.h"
#include "rocksdb/sst_partitioner.h"
#include "rocksdb/table.h"
#include "storage/keys.h"

namespace croupier {
namespace {

constexpr std::string_view kFormatVersion = "1";
constexpr int64_t kBlockBytes = 4 * kKiB;

rocksdb::Options MakeOptions(std::shared_ptr<rocksdb::Cache> block_cache) {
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

struct Value {
  std::shared_ptr<rocksdb::Cache> cache;
  rocksdb::PinnableSlice slice;
  std::string_view bytes;
};

}  // namespace

absl::Status FromRocks(const rocksdb::Status& status) {
  if (status.ok()) return absl::OkStatus();
  absl::StatusCode code = absl::StatusCode::kInternal;
  if (status.IsNotFound()) code = absl::StatusCode::kNotFound;
  if (status.IsCorruption()) code = absl::StatusCode::kDataLoss;
  if (status.IsNoSpace()) code = absl::StatusCode::kResourceExhausted;
  return {code, status.ToString()};
}

PrefixIterator::PrefixIterator(rocksdb::DB& db, std::string prefix)
    : lower_(std::move(prefix)),
      upper_(keys::After(lower_)),
      lower_slice_(lower_),
      upper_slice_(upper_) {
  rocksdb::ReadOptions options;
  options.iterate_lower_bound = &lower_slice_;
  options.iterate_upper_bound = &upper_slice_;
  iterator_.reset(db.NewIterator(options));
}

absl::StatusOr<std::unique_ptr<Database>> Database::Open(
    const std::string& folder, rocksdb::Env* env) {
  const std::string name = "the data folder " + Quote(folder);
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) return Conflict("cannot create ", name, ": ", error.message());

  std::unique_ptr<Database> database(new Database);
  // The partition cache does the caching. This one is here because only a
  // block in a cache can be handed out without a copy.
  database->block_cache_ = rocksdb::NewLRUCache(kMiB, /*num_shard_bits=*/2);
  database->options_ = MakeOptions(database->block_cache_);
  if (env != nullptr) database->options_.env = env;
  database->staging_ = folder + "/rocksdb/staging";
  const rocksdb::Status opened = rocksdb::DB::Open(
      database->options_, folder + "/rocksdb", &database->db_);
  // RocksDB has no code for this.
  if (absl::StrContains(opened.ToString(), "While lock file") ||
      absl::StrContains(opened.ToString(), "lock hold by current process")) {
    return Conflict(name, " is in use by another server");
  }
  CROUPIER_RETURN_IF_ERROR(Annotate(FromRocks(opened), "cannot open " + name));
  CROUPIER_RETURN_IF_ERROR(Annotate(database->CheckVersion(), name));
  CROUPIER_RETURN_IF_ERROR(Annotate(database->ClearStaging(), name));
  return database;
}

absl::Status Database::CheckVersion() {
  auto version = Get(keys::Version());
  if (absl::IsNotFound(version.status())) {
    rocksdb::WriteBatch batch;
    batch.Put(keys::Version(), kFormatVersion);
    return Write(batch);
  }
  if (!version.ok() || **version == kFormatVersion) return version.status();
  return Conflict("it has format version ", Quote(**version),
                  ", and this release reads version ", kFormatVersion);
}

absl::Status Database::ClearStaging() {
  std::error_code error;
  std::filesystem::remove_all(staging_, error);
  if (error) return Conflict("cannot clear ", staging_, ": ", error.message());
  return FromRocks(options_.env->CreateDirIfMissing(staging_));
}

absl::StatusOr<std::shared_ptr<const std::string_view>> Database::Get(
    std::string_view key) const {
  auto value = std::make_shared<Value>();
  value->cache = block_cache_;
  CROUPIER_RETURN_IF_ERROR(
      FromRocks(db_->Get({}, db_->DefaultColumnFamily(), key, &value->slice)));
  if (value->slice.IsPinned() && value->slice.size() < 4 * kBlockBytes) {
    // Pinned, a small value would hold on to its neighbours too.
    const std::string copy = value->slice.ToString();
    value->slice.Reset();
    value->slice.PinSelf(copy);
  }
  value->bytes = value->slice.ToStringView();
  return std::shared_ptr<const std::string_view>(value, &value->bytes);
}

absl::Status Database::Scan(
    std::string prefix,
    absl::FunctionRef<absl::Status(std::string_view, std::string_view)> visit)
    const {
  const PrefixIterator it = Iterate(std::move(prefix));
  for (it->SeekToFirst(); it->Valid(); it->Next()) {
    CROUPIER_RETURN_IF_ERROR(
        visit(it->key().ToStringView(), it->value().ToStringView()));
  }
  return FromRocks(it->status());
}

absl::Status Database::Write(rocksdb::WriteBatch& batch) {
  rocksdb::WriteOptions options;
  options.sync = true;
  return FromRocks(db_->Write(options, &batch));
}

absl::Status Database::Ingest(const std::vector<std::string>& files) {
  rocksdb::IngestExternalFileOptions options;
  options.move_files = true;
  return FromRocks(db_->IngestExternalFile(files, options));
}

absl::Status Database::Reclaim(std::string_view begin, std::string_view end) {
  const rocksdb::Slice from(begin);
  const rocksdb::Slice to(end);
  CROUPIER_RETURN_IF_ERROR(FromRocks(db_->Flush({})));
  CROUPIER_RETURN_IF_ERROR(FromRocks(
      rocksdb::DeleteFilesInRange(db_.get(), db_->DefaultColumnFamily(), &from,
                                  &to, /*include_end=*/false)));
  // What is left shares a file with other keys.
  rocksdb::CompactRangeOptions options;
  options.bottommost_level_compaction =
      rocksdb::BottommostLevelCompaction::kForceOptimized;
  return FromRocks(db_->CompactRange(options, &from, &to));
}

std::string Database::StagingPath() {
  return absl::StrCat(staging_, "/", next_staging_++);
}

}  // namespace croupier
