#include "storage/rocks/database.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <system_error>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/time/clock.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "rocksdb/convenience.h"
#include "rocksdb/sst_file_reader.h"
#include "rocksdb/utilities/stackable_db.h"
#include "storage/rocks/keys.h"
#include "storage/rocks/rocks_options.h"

namespace croupier {
namespace {

// This much of the disk is kept free for the log, the manifest and the small
// files that a deletion writes.
constexpr int64_t kSpareBytes = 2 * kMiB;
constexpr absl::Duration kLongestRecovery = absl::Seconds(15);

// Keeps ingests out while a backup lists the files. RocksDB lists the table
// files first and the log later, so an ingest between the two would be missing
// from a backup that has the writes after it.
class StillWhileListed : public rocksdb::StackableDB {
 public:
  StillWhileListed(std::shared_ptr<rocksdb::DB> db, absl::Mutex& mutex)
      : StackableDB(std::move(db)), mutex_(mutex) {}

  rocksdb::Status GetLiveFilesStorageInfo(
      const rocksdb::LiveFilesStorageInfoOptions& options,
      std::vector<rocksdb::LiveFileStorageInfo>* files) override {
    absl::MutexLock lock(mutex_);
    return db_->GetLiveFilesStorageInfo(options, files);
  }

 private:
  absl::Mutex& mutex_;
};

// Refuses a folder that has lost its CURRENT file, holds an unfinished restore,
// or is no data folder at all. RocksDB would take each of these for a new
// database, and in the first case would go on to delete the old one's files.
absl::Status CheckNotMistaken(const std::filesystem::path& folder,
                              std::string_view name) {
  namespace fs = std::filesystem;
  const fs::path path = Database::PathIn(folder);
  std::error_code ignored;
  if (fs::exists(path / "CURRENT", ignored)) return absl::OkStatus();
  for (const auto& entry : fs::directory_iterator(path, ignored)) {
    if (entry.path().extension() == ".sst" ||
        entry.path().extension() == ".log") {
      return Error(absl::StatusCode::kDataLoss, name,
                   " has lost rocksdb/CURRENT: restore a backup");
    }
  }
  if (fs::exists(folder / "rocksdb.partial", ignored) ||
      fs::exists(folder / "rocksdb.old", ignored)) {
    return Conflict(name, " holds a restore that was cut short: run it again");
  }
  if (fs::exists(folder / "CURRENT", ignored) ||
      fs::exists(folder / "shared_checksum", ignored)) {
    return Conflict(name,
                    " holds backups, or is the rocksdb/ inside a data folder");
  }
  return absl::OkStatus();
}

absl::Status DiskFull(std::string_view detail) {
  return OverLimit("the server's disk is full (", detail,
                   "): make room there, and try again");
}

// Returns whether an I/O error is of a kind that ends by itself. RocksDB keeps
// only the text of the error's number.
bool MayPass(const rocksdb::Status& status) {
  return status.IsIOError() &&
         std::ranges::any_of(
             std::array{EMFILE, ENFILE, ENOMEM, EIO, EAGAIN, EINTR, ESTALE,
                        ETIMEDOUT, EDQUOT, EFBIG},
             [text = status.ToString()](int error) {
               return absl::StrContains(text,
                                        std::generic_category().message(error));
             });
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
  // RocksDB calls a compaction too large when the disk has no room for it.
  if (status.IsNoSpace() || status.IsCompactionTooLarge())
    return DiskFull(status.ToString());
  if (MayPass(status)) {
    return Error(absl::StatusCode::kUnavailable,
                 "the server cannot use its disk for now (", status.ToString(),
                 ")");
  }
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
    const std::string& folder, const OpenOptions& options) {
  const std::string name = "the data folder " + Quote(folder);
  CROUPIER_RETURN_IF_ERROR(CheckNotMistaken(folder, name));
  std::error_code error;
  if (!options.read_only) {
    CROUPIER_RETURN_IF_ERROR(MakeFolder(PathIn(folder), name));
  } else if (!std::filesystem::exists(PathIn(folder), error) && !error) {
    return Conflict(name,
                    " holds no data: fill it with `croupier-server "
                    "restore` before serving it with --read-only");
  }
  auto lock = FolderLock::Take(
      folder, name,
      options.read_only ? FolderLock::kShared : FolderLock::kSole);
  if (!lock.ok()) return Conflict(lock.status().message());
  CROUPIER_ASSIGN_OR_RETURN(
      auto database,
      Annotate(OpenPath(PathIn(folder), options), "cannot open " + name));
  database->lock_ = *std::move(lock);
  return database;
}

absl::StatusOr<std::unique_ptr<Database>> Database::OpenCopy(
    const std::string& path, rocksdb::Env* env) {
  return OpenPath(path, {.read_only = true, .env = env});
}

absl::StatusOr<std::unique_ptr<Database>> Database::OpenPath(
    const std::string& path, const OpenOptions& options) {
  std::unique_ptr<Database> database(new Database);
  database->read_only_ = options.read_only;
  database->block_cache_ = MakeBlockCache();
  rocksdb::Options& rocks = database->options_;
  rocks = MakeRocksOptions(database->block_cache_);
  rocks.create_if_missing = !options.read_only;
  if (options.env != nullptr) rocks.env = options.env;
  database->staging_ = path + "/staging";
  // A crash may have left files there that fill the disk.
  if (!options.read_only) CROUPIER_RETURN_IF_ERROR(database->ClearStaging());
  std::unique_ptr<rocksdb::DB> db;
  const rocksdb::Status opened =
      options.read_only ? rocksdb::DB::OpenForReadOnly(rocks, path, &db)
                        : rocksdb::DB::Open(rocks, path, &db);
  // RocksDB has no status code for a database that is locked.
  if (absl::StrContains(opened.ToString(), "While lock file")) {
    return Conflict("it is in use by another server");
  }
  if (opened.IsCorruption()) {
    return Annotate(FromRocks(opened), "it is damaged, so restore a backup");
  }
  CROUPIER_RETURN_IF_ERROR(FromRocks(opened));
  database->db_ = std::move(db);
  CROUPIER_RETURN_IF_ERROR(database->CheckVersion());
  return database;
}

// Flushes the log into table files. Damage in a table file costs one partition,
// but damage in the log keeps the whole folder from opening.
Database::~Database() {
  if (db_ && !read_only_) db_->Flush({}).PermitUncheckedError();
}

absl::Status Database::CheckWritable() const {
  if (!read_only_) return absl::OkStatus();
  return Conflict(
      "this server is a read-only replica: writes need the primary");
}

absl::Status Database::CheckRoom(int64_t bytes) const {
  uint64_t free = 0;
  uint64_t unflushed = 0;
  if (!options_.env->GetFreeSpace(staging_, &free).ok())
    return absl::OkStatus();
  db_->GetIntProperty(rocksdb::DB::Properties::kCurSizeAllMemTables,
                      &unflushed);
  // What goes through the log is written a second time.
  const int64_t needed =
      2 * bytes + static_cast<int64_t>(unflushed) + kSpareBytes;
  if (std::cmp_less_equal(needed, free)) return absl::OkStatus();
  return DiskFull(absl::StrCat(FormatBytes(static_cast<int64_t>(free)),
                               " is free, and the write needs ",
                               FormatBytes(needed)));
}

absl::Status Database::CheckVersion() {
  const auto stored = Get(keys::Version());
  if (absl::IsNotFound(stored.status()))
    return RaiseVersion(FolderVersion::kFirst);
  CROUPIER_RETURN_IF_ERROR(stored.status());
  constexpr int kLatest = static_cast<int>(FolderVersion::kLatest);
  absl::MutexLock lock(version_mutex_);
  if (absl::SimpleAtoi(**stored, &version_) && version_ >= 1 &&
      version_ <= kLatest)
    return absl::OkStatus();
  return Conflict("it has format version ", Quote(**stored),
                  ", and this release reads up to version ", kLatest);
}

absl::Status Database::RaiseVersion(FolderVersion version) {
  const int number = static_cast<int>(version);
  absl::MutexLock lock(version_mutex_);
  if (version_ >= number) return absl::OkStatus();
  rocksdb::WriteBatch batch;
  batch.Put(keys::Version(), absl::StrCat(number));
  CROUPIER_RETURN_IF_ERROR(Write(batch));
  version_ = number;
  return absl::OkStatus();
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
    // A small value is copied, since pinning it would keep its neighbours in
    // memory too.
    const std::string copy = value->slice.ToString();
    value->slice.Reset();
    value->slice.PinSelf(copy);
  }
  value->bytes = value->slice.ToStringView();
  return std::shared_ptr<const std::string_view>(value, &value->bytes);
}

absl::StatusOr<std::optional<int64_t>> Database::GetNumber(
    std::string_view key) const {
  const auto stored = Get(key);
  if (absl::IsNotFound(stored.status())) return std::nullopt;
  CROUPIER_RETURN_IF_ERROR(stored.status());
  if ((*stored)->size() != sizeof(int64_t))
    return absl::DataLossError("a stored number is damaged");
  return static_cast<int64_t>(keys::LastNumber(**stored));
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

// After a full disk RocksDB recovers by itself, and is busy until then. It
// looks for room every five seconds. Turning that off would strand a flush that
// was queued when the disk filled, and Resume would wait for it for ever.
absl::Status Database::Resume() {
  const absl::Time deadline = absl::Now() + kLongestRecovery;
  while (true) {
    rocksdb::Status resumed;
    {
      // RocksDB's Resume does nothing unless writes have stopped, and refuses a
      // second caller.
      absl::MutexLock lock(resume_mutex_);
      resumed = db_->Resume();
    }
    if (!resumed.IsBusy()) return FromRocks(resumed);
    CROUPIER_RETURN_IF_ERROR(
        CheckRoom(static_cast<int64_t>(options_.write_buffer_size / 2)));
    if (absl::Now() > deadline) return DiskFull("writes have not resumed yet");
    absl::SleepFor(absl::Milliseconds(20));
  }
}

absl::Status Database::Change(absl::FunctionRef<rocksdb::Status()> write) {
  CROUPIER_RETURN_IF_ERROR(CheckWritable());
  CROUPIER_RETURN_IF_ERROR(Resume());
  return FromRocks(write());
}

absl::Status Database::Write(rocksdb::WriteBatch& batch) {
  rocksdb::WriteOptions options;
  options.sync = true;
  return Change([&] { return db_->Write(options, &batch); });
}

absl::Status Database::Ingest(const std::vector<std::string>& files) {
  rocksdb::IngestExternalFileOptions options;
  options.move_files = true;
  absl::ReaderMutexLock lock(files_mutex_);
  return Change([&] { return db_->IngestExternalFile(files, options); });
}

absl::Status Database::Reclaim(std::string_view begin, std::string_view end,
                               uint64_t tolerated) {
  const rocksdb::Slice from(begin);
  const rocksdb::Slice to(end);
  CROUPIER_RETURN_IF_ERROR(Change([&] {
    return rocksdb::DeleteFilesInRange(db_.get(), db_->DefaultColumnFamily(),
                                       &from, &to, /*include_end=*/false);
  }));
  const rocksdb::Range range(from, to);
  uint64_t left = 0;
  CROUPIER_RETURN_IF_ERROR(FromRocks(
      db_->GetApproximateSizes({.include_memtables = true},
                               db_->DefaultColumnFamily(), &range, 1, &left)));
  if (left < tolerated) return absl::OkStatus();
  CROUPIER_RETURN_IF_ERROR(Change([&] { return db_->Flush({}); }));
  // The keys that are left share a file with other keys, so they need a
  // compaction.
  rocksdb::CompactRangeOptions options;
  options.bottommost_level_compaction =
      rocksdb::BottommostLevelCompaction::kForceOptimized;
  return FromRocks(db_->CompactRange(options, &from, &to));
}

absl::Status Database::CheckFiles(std::string_view begin,
                                  std::string_view end) {
  // A full disk must not keep the rest from being checked.
  Change([&] { return db_->Flush({}); }).IgnoreError();
  const rocksdb::Slice from(begin);
  const rocksdb::Slice to(end);
  rocksdb::ColumnFamilyMetaData overlapping;
  db_->GetColumnFamilyMetaData(db_->DefaultColumnFamily(), {from, to},
                               &overlapping);
  std::vector<rocksdb::SstFileMetaData> files;
  for (const rocksdb::LevelMetaData& level : overlapping.levels)
    files.insert(files.end(), level.files.begin(), level.files.end());
  for (const rocksdb::SstFileMetaData& file : files) {
    const rocksdb::Status status = rocksdb::SstFileReader(options_).Open(
        file.directory + "/" + file.relative_filename);
    if (status.ok()) continue;
    if (MayPass(status)) return FromRocks(status);
    // A compaction may have replaced the file meanwhile.
    std::vector<rocksdb::LiveFileMetaData> now;
    db_->GetLiveFilesMetaData(&now);
    if (std::ranges::count(now, file.file_number,
                           &rocksdb::LiveFileMetaData::file_number) > 0) {
      return absl::DataLossError(status.ToString());
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> Database::Identity() const {
  std::string identity;
  CROUPIER_RETURN_IF_ERROR(FromRocks(db_->GetDbIdentity(identity)));
  return identity;
}

std::unique_ptr<rocksdb::DB> Database::ForBackup() {
  return std::make_unique<StillWhileListed>(db_, files_mutex_);
}

std::map<std::string, uint64_t> Database::Properties() const {
  std::map<std::string, uint64_t> values;
  for (const char* name :
       {"total-sst-files-size", "live-sst-files-size",
        "cur-size-all-mem-tables", "estimate-pending-compaction-bytes",
        "num-running-compactions", "num-running-flushes", "is-write-stopped",
        "background-errors"}) {
    db_->GetIntProperty(absl::StrCat("rocksdb.", name), &values[name]);
  }
  options_.env->GetFreeSpace(db_->GetName(), &values["disk-free-bytes"])
      .PermitUncheckedError();
  return values;
}

std::string Database::StagingPath() {
  return absl::StrCat(staging_, "/", next_staging_++);
}

}  // namespace croupier
