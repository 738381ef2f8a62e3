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
#include "base/random_id.h"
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

// Keeps writes out while a backup lists the files. RocksDB lists the table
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
  if (fs::exists(path / "CURRENT", ignored) ||
      fs::exists(NextCopyIn(folder), ignored))
    return absl::OkStatus();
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

// RocksDB would otherwise write a file for each of a replica's handles.
class NoLog : public rocksdb::Logger {
 public:
  using Logger::Logv;
  void Logv(const char* /*format*/, va_list /*arguments*/) override {}
};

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

PrefixIterator::PrefixIterator(std::shared_ptr<rocksdb::DB> db,
                               std::string prefix)
    : db_(std::move(db)),
      lower_(std::move(prefix)),
      upper_(keys::After(lower_)),
      lower_slice_(lower_),
      upper_slice_(upper_) {
  rocksdb::ReadOptions options;
  options.iterate_lower_bound = &lower_slice_;
  options.iterate_upper_bound = &upper_slice_;
  iterator_.reset(db_ ? db_->NewIterator(options)
                      : rocksdb::NewEmptyIterator());
}

absl::StatusOr<std::unique_ptr<Database>> Database::Open(
    const std::string& folder, const OpenOptions& options) {
  const std::string name = "the data folder " + Quote(folder);
  CROUPIER_RETURN_IF_ERROR(CheckNotMistaken(folder, name));
  std::error_code error;
  const bool absent = !std::filesystem::exists(PathIn(folder), error) && !error;
  const bool moving =
      absent && std::filesystem::exists(NextCopyIn(folder), error);
  if (absent && !moving &&
      std::filesystem::exists(ReplicaWorkIn(folder), error)) {
    return Conflict(name,
                    " belongs to a replica that has no copy yet: give "
                    "--replica-of, or empty the folder");
  }
  if (!options.read_only) {
    CROUPIER_RETURN_IF_ERROR(
        MakeFolder(moving ? folder : PathIn(folder), name));
  } else if (absent && !moving) {
    return Conflict(name,
                    " holds no data: fill it with `croupier-server "
                    "restore` before serving it with --read-only");
  }
  auto lock = FolderLock::Take(
      folder, name,
      options.read_only ? FolderLock::kShared : FolderLock::kSole);
  if (!lock.ok()) return Conflict(lock.status().message());
  if (!options.read_only) CROUPIER_RETURN_IF_ERROR(EndReplica(folder));
  const std::string path =
      moving && options.read_only ? NextCopyIn(folder) : PathIn(folder);
  CROUPIER_ASSIGN_OR_RETURN(
      auto database, Annotate(OpenPath(path, options), "cannot open " + name));
  database->lock_ = *std::move(lock);
  return database;
}

absl::StatusOr<std::unique_ptr<Database>> Database::OpenReplica(
    const std::string& folder) {
  const std::string name = "the data folder " + Quote(folder);
  CROUPIER_RETURN_IF_ERROR(CheckNotMistaken(folder, name));
  CROUPIER_RETURN_IF_ERROR(MakeFolder(folder, name));
  auto lock = FolderLock::Take(folder, name, FolderLock::kSole);
  if (!lock.ok()) return Conflict(lock.status().message());
  CROUPIER_RETURN_IF_ERROR(SettleNextCopy(folder));
  std::unique_ptr<Database> database(new Database);
  database->lock_ = *std::move(lock);
  database->Configure({.read_only = true});
  database->options_.info_log = std::make_shared<NoLog>();
  return database;
}

absl::StatusOr<std::unique_ptr<Database>> Database::OpenNext(
    const std::string& path, bool will_catch_up,
    std::function<void()> closed) const {
  std::unique_ptr<rocksdb::DB> db;
  CROUPIER_RETURN_IF_ERROR(FromRocks(
      will_catch_up ? rocksdb::DB::OpenAsSecondary(options_, path, path, &db)
                    : rocksdb::DB::OpenForReadOnly(options_, path, &db)));
  std::unique_ptr<Database> next(new Database);
  next->read_only_ = true;
  next->block_cache_ = block_cache_;
  next->options_ = options_;
  next->SetDb({db.release(), [closed = std::move(closed)](rocksdb::DB* open) {
                 delete open;
                 closed();
               }});
  CROUPIER_RETURN_IF_ERROR(next->CheckVersion());
  return next;
}

void Database::Adopt(const Database& next) { SetDb(next.db()); }

absl::Status Database::CatchUp() {
  return FromRocks(db()->TryCatchUpWithPrimary());
}

std::shared_ptr<rocksdb::DB> Database::db() const {
  absl::ReaderMutexLock lock(db_mutex_);
  return db_;
}

// The old handle is closed outside the lock.
void Database::SetDb(std::shared_ptr<rocksdb::DB> db) {
  absl::MutexLock lock(db_mutex_);
  db_.swap(db);
}

void Database::Configure(const OpenOptions& options) {
  read_only_ = options.read_only;
  session_ = RandomId();
  block_cache_ = MakeBlockCache();
  options_ = MakeRocksOptions(block_cache_);
  options_.create_if_missing = !options.read_only;
  if (options.env != nullptr) options_.env = options.env;
}

absl::StatusOr<std::unique_ptr<Database>> Database::OpenCopy(
    const std::string& path, rocksdb::Env* env) {
  return OpenPath(path, {.read_only = true, .env = env});
}

absl::StatusOr<std::unique_ptr<Database>> Database::OpenPath(
    const std::string& path, const OpenOptions& options) {
  std::unique_ptr<Database> database(new Database);
  database->Configure(options);
  const rocksdb::Options& rocks = database->options_;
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
  database->SetDb(std::move(db));
  CROUPIER_RETURN_IF_ERROR(database->CheckVersion());
  return database;
}

// Flushes the log into table files. Damage in a table file costs one partition,
// but damage in the log keeps the whole folder from opening.
Database::~Database() {
  if (has_data() && !read_only_) db()->Flush({}).PermitUncheckedError();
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
  db()->GetIntProperty(rocksdb::DB::Properties::kCurSizeAllMemTables,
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
  absl::MutexLock lock(version_mutex_);
  if (!absl::SimpleAtoi(**stored, &version_)) version_ = 0;
  return CheckKnownVersion(**stored);
}

absl::Status Database::CheckKnownVersion(std::string_view version) {
  constexpr int kLatest = static_cast<int>(FolderVersion::kLatest);
  if (int number = 0;
      absl::SimpleAtoi(version, &number) && number >= 1 && number <= kLatest)
    return absl::OkStatus();
  return Conflict("it has format version ", Quote(version),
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
  const std::shared_ptr<rocksdb::DB> open = db();
  if (!open) return absl::NotFoundError("this replica has no copy yet");
  auto value = std::make_shared<Value>();
  value->cache = block_cache_;
  CROUPIER_RETURN_IF_ERROR(FromRocks(
      open->Get({}, open->DefaultColumnFamily(), key, &value->slice)));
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
      resumed = db()->Resume();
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

rocksdb::Status Database::WriteInTerm(rocksdb::WriteBatch& batch,
                                      bool restate_term) {
  auto write = [this](rocksdb::WriteBatch& whole) {
    rocksdb::WriteOptions options;
    options.sync = true;
    rocksdb::Status status = db()->Write(options, &whole);
    if (!status.ok()) write_failed_ = true;
    return status;
  };
  absl::ReleasableMutexLock lock(term_mutex_);
  if (term_start_ && !restate_term) {
    lock.Release();
    return write(batch);
  }
  const uint64_t start = term_start_.value_or(LastSequence());
  rocksdb::WriteBatch marked = batch;
  marked.Put(keys::Terms() + keys::Number(start), "1 " + session_);
  rocksdb::Status status = write(marked);
  if (status.ok()) term_start_ = start;
  return status;
}

absl::Status Database::Write(rocksdb::WriteBatch& batch, Touches touches) {
  return Change([&] {
    if (batch.Count() == 0) return rocksdb::Status::OK();
    absl::ReaderMutexLock lock(files_mutex_);
    if (touches == Touches::kAnything) {
      ++changes_;
      if (batch.HasDelete() || batch.HasDeleteRange()) ++removals_;
    }
    return WriteInTerm(batch, /*restate_term=*/false);
  });
}

absl::Status Database::WhileStill(
    absl::FunctionRef<absl::Status(rocksdb::DB&, const Activity&)> look) {
  absl::MutexLock lock(files_mutex_);
  if (write_failed_) {
    absl::MutexLock resuming(resume_mutex_);
    CROUPIER_RETURN_IF_ERROR(
        Annotate(FromRocks(db()->Resume()), "writes have stopped"));
    write_failed_ = false;
  }
  return look(*db(), {changes_, removals_});
}

absl::Status Database::Ingest(const std::vector<std::string>& files) {
  rocksdb::IngestExternalFileOptions options;
  options.move_files = true;
  return Change([&] {
    absl::ReaderMutexLock lock(files_mutex_);
    ++changes_;
    // Files that overlap nothing take no sequence number, so a write takes one
    // for them.
    rocksdb::WriteBatch nothing;
    rocksdb::Status status = WriteInTerm(nothing, /*restate_term=*/true);
    if (status.ok()) status = db()->IngestExternalFile(files, options);
    if (!status.ok()) write_failed_ = true;
    return status;
  });
}

absl::Status Database::Reclaim(std::string_view begin, std::string_view end,
                               uint64_t tolerated) {
  const rocksdb::Slice from(begin);
  const rocksdb::Slice to(end);
  CROUPIER_RETURN_IF_ERROR(Change([&] {
    return rocksdb::DeleteFilesInRange(db().get(), db()->DefaultColumnFamily(),
                                       &from, &to, /*include_end=*/false);
  }));
  const rocksdb::Range range(from, to);
  uint64_t left = 0;
  CROUPIER_RETURN_IF_ERROR(FromRocks(db()->GetApproximateSizes(
      {.include_memtables = true}, db()->DefaultColumnFamily(), &range, 1,
      &left)));
  if (left < tolerated) return absl::OkStatus();
  CROUPIER_RETURN_IF_ERROR(Change([&] { return db()->Flush({}); }));
  // The keys that are left share a file with other keys, so they need a
  // compaction.
  rocksdb::CompactRangeOptions options;
  options.bottommost_level_compaction =
      rocksdb::BottommostLevelCompaction::kForceOptimized;
  return FromRocks(db()->CompactRange(options, &from, &to));
}

absl::Status Database::CheckFiles(std::string_view begin,
                                  std::string_view end) {
  // A full disk must not keep the rest from being checked.
  Change([&] { return db()->Flush({}); }).IgnoreError();
  const rocksdb::Slice from(begin);
  const rocksdb::Slice to(end);
  const std::shared_ptr<rocksdb::DB> open = db();
  rocksdb::ColumnFamilyMetaData overlapping;
  open->GetColumnFamilyMetaData(open->DefaultColumnFamily(), {from, to},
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
    open->GetLiveFilesMetaData(&now);
    if (std::ranges::count(now, file.file_number,
                           &rocksdb::LiveFileMetaData::file_number) > 0) {
      return absl::DataLossError(status.ToString());
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> Database::Identity() const {
  std::string identity;
  CROUPIER_RETURN_IF_ERROR(FromRocks(db()->GetDbIdentity(identity)));
  return identity;
}

std::unique_ptr<rocksdb::DB> Database::ForBackup() {
  return std::make_unique<StillWhileListed>(db(), files_mutex_);
}

std::map<std::string, uint64_t> Database::Properties() const {
  std::map<std::string, uint64_t> values;
  const std::shared_ptr<rocksdb::DB> open = db();
  if (!open) return values;
  for (const char* name :
       {"total-sst-files-size", "live-sst-files-size",
        "cur-size-all-mem-tables", "estimate-pending-compaction-bytes",
        "num-running-compactions", "num-running-flushes", "is-write-stopped",
        "background-errors"}) {
    open->GetIntProperty(absl::StrCat("rocksdb.", name), &values[name]);
  }
  options_.env->GetFreeSpace(open->GetName(), &values["disk-free-bytes"])
      .PermitUncheckedError();
  return values;
}

std::string Database::StagingPath() {
  return absl::StrCat(staging_, "/", next_staging_++);
}

}  // namespace croupier
