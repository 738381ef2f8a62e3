// One RocksDB database, with its folder and format version.

#ifndef CROUPIER_STORAGE_ROCKS_DATABASE_H_
#define CROUPIER_STORAGE_ROCKS_DATABASE_H_

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "base/file_lock.h"
#include "rocksdb/db.h"
#include "storage/rocks/folder.h"
#include "storage/rocks/open_options.h"

namespace croupier {

absl::Status FromRocks(const rocksdb::Status& status);

// A folder takes a later version only when it first stores something that needs
// it. Until then, the releases that know only the earlier ones can open it.
enum class FolderVersion : uint8_t {
  kFirst = 1,
  // The folder has had a selection, a pipeline, a mixture or a score.
  kSelections = 2,
  // An append has extended a chunk (see extension.h), or the folder has had a
  // template.
  kExtensions = 3,
  // The folder has had a linked dataset.
  kLinks = 4,
  // The folder has had a packed or a bucketed source.
  kPackings = 5,
  // The folder has had an annotation, a selection of anything but a dataset, a
  // selection that repeats samples with no weights, or a mixture with shuffled
  // turns.
  kCuration = 6,
  kLatest = kCuration,
};

// Iterates over the keys that start with a prefix.
class PrefixIterator {
 public:
  // A null `db` has no keys.
  PrefixIterator(std::shared_ptr<rocksdb::DB> db, std::string prefix);

  rocksdb::Iterator* operator->() const { return iterator_.get(); }

 private:
  const std::shared_ptr<rocksdb::DB> db_;
  const std::string lower_;
  const std::string upper_;
  const rocksdb::Slice lower_slice_;
  const rocksdb::Slice upper_slice_;
  std::unique_ptr<rocksdb::Iterator> iterator_;
};

// Thread-safe. Every write is synced before it returns.
class Database {
 public:
  // What a write may change. A replica reads its catalog again only after a
  // write of the first kind.
  enum class Touches : bool { kAnything, kRunsOrScores };

  // The writes since the database was opened.
  struct Activity {
    // These count the writes that may have touched anything, and those of them
    // that have deleted keys.
    int64_t changes = 0;
    int64_t removals = 0;
  };

  // Creates the folder if need be. Fails with FAILED_PRECONDITION if the folder
  // is in use or was written by a later release.
  static absl::StatusOr<std::unique_ptr<Database>> Open(
      const std::string& folder, const OpenOptions& options = {});
  // Opens RocksDB's own folder for reading, with no lock.
  static absl::StatusOr<std::unique_ptr<Database>> OpenCopy(
      const std::string& path, rocksdb::Env* env);
  // Locks a replica's folder, and returns a read-only database that is empty
  // until it adopts a copy.
  static absl::StatusOr<std::unique_ptr<Database>> OpenReplica(
      const std::string& folder);
  ~Database();

  // Fails with FAILED_PRECONDITION unless this release reads that version.
  static absl::Status CheckKnownVersion(std::string_view version);

  // The next three methods are for a database from OpenReplica.

  // Opens RocksDB's files at `path`, for Adopt. `closed` is called once nothing
  // reads them any more, which need not happen if the opening fails.
  absl::StatusOr<std::unique_ptr<Database>> OpenNext(
      const std::string& path, bool will_catch_up,
      std::function<void()> closed) const;
  // Makes later reads go to `next`'s files. Open iterators keep the old ones.
  void Adopt(const Database& next);
  // Reads what has been added to the logs. They must have been opened with
  // `will_catch_up`, and nothing else may have changed.
  absl::Status CatchUp();

  // Returns false for a replica that has adopted nothing yet.
  bool has_data() const { return db() != nullptr; }
  // Returns RocksDB's number of the last write. Every commit raises it.
  uint64_t LastSequence() const { return db()->GetLatestSequenceNumber(); }

  // Runs `look` while no write is under way, and while the logs hold only
  // writes that have succeeded. Writes wait for it, so it must be brief.
  absl::Status WhileStill(
      absl::FunctionRef<absl::Status(rocksdb::DB&, const Activity&)> look);
  // Returns a random id, which differs each time that a folder is opened.
  const std::string& session() const { return session_; }
  std::string path() const { return db()->GetName(); }

  // Returns the path of RocksDB's files in a data folder.
  static std::string PathIn(const std::string& folder) {
    return folder + "/rocksdb";
  }

  bool read_only() const { return read_only_; }
  absl::Status CheckWritable() const;

  // Fails with RESOURCE_EXHAUSTED unless the disk has room for `bytes`, and
  // after that for what a deletion writes. Otherwise a full disk could not be
  // cleared.
  absl::Status CheckRoom(int64_t bytes) const;

  // Returns a key's value. The bytes stay valid while the pointer lives, even
  // after the database has closed. Fails with NOT_FOUND if the key is absent,
  // and with DATA_LOSS if its value is damaged.
  absl::StatusOr<std::shared_ptr<const std::string_view>> Get(
      std::string_view key) const;

  // Returns a value that keys::Number made, or nullopt if the key is absent.
  absl::StatusOr<std::optional<int64_t>> GetNumber(std::string_view key) const;

  PrefixIterator Iterate(std::string prefix) const {
    return {db(), std::move(prefix)};
  }

  absl::Status Scan(
      std::string prefix,
      absl::FunctionRef<absl::Status(std::string_view, std::string_view)> visit)
      const;

  // Gives the folder this version, unless it has a later one. Call it just
  // before the write that needs it.
  absl::Status RaiseVersion(FolderVersion version);

  // Has RocksDB go on if an earlier failure stopped its writes. Until then, the
  // write that failed may be in the log, and come back at a restart. May block.
  absl::Status Resume();

  absl::Status Write(rocksdb::WriteBatch& batch,
                     Touches touches = Touches::kAnything);

  // Moves SST files into the database, all or none. They must not overlap.
  absl::Status Ingest(const std::vector<std::string>& files);

  // Frees the disk space of keys in [begin, end) that have been deleted. About
  // `tolerated` bytes may be left for a later compaction.
  absl::Status Reclaim(std::string_view begin, std::string_view end,
                       uint64_t tolerated);

  // Writes out what is in memory, and reads the index and the footer of each
  // file in [begin, end) anew. Ordinary reads would miss damage there, since
  // they use the copies made when the file was opened.
  absl::Status CheckFiles(std::string_view begin, std::string_view end);

  // Returns an id that was made with the database, and that a restore keeps.
  absl::StatusOr<std::string> Identity() const;

  // Returns a handle for a backup to copy from. It lists the files only while
  // no write is under way.
  std::unique_ptr<rocksdb::DB> ForBackup();

  // Returns some of RocksDB's properties, and the disk's free space, by name.
  std::map<std::string, uint64_t> Properties() const;

  // Returns a new path for a temporary file. Open removes any such files that
  // are left.
  std::string StagingPath();

  const rocksdb::Options& options() const { return options_; }

 private:
  Database() = default;
  static absl::StatusOr<std::unique_ptr<Database>> OpenPath(
      const std::string& path, const OpenOptions& options);
  void Configure(const OpenOptions& options);
  std::shared_ptr<rocksdb::DB> db() const;
  void SetDb(std::shared_ptr<rocksdb::DB> db);
  absl::Status ClearStaging();
  absl::Status CheckVersion();
  // Calls Resume, and then runs `write`.
  absl::Status Change(absl::FunctionRef<rocksdb::Status()> write);
  // Writes and syncs a batch. It adds the record of this session's term to the
  // session's first write, and to any with `restate_term`.
  rocksdb::Status WriteInTerm(rocksdb::WriteBatch& batch, bool restate_term)
      ABSL_SHARED_LOCKS_REQUIRED(files_mutex_);

  // The lock is declared first, so that it is released last.
  std::unique_ptr<FolderLock> lock_;
  bool read_only_ = false;
  std::string staging_;
  std::atomic<int64_t> next_staging_ = 0;
  std::shared_ptr<rocksdb::Cache> block_cache_;
  rocksdb::Options options_;
  std::string session_;
  mutable absl::Mutex db_mutex_;
  std::shared_ptr<rocksdb::DB> db_ ABSL_GUARDED_BY(db_mutex_);
  // Writes share this mutex, and a backup or a replica holds it alone while it
  // lists the files.
  absl::Mutex files_mutex_;
  std::atomic<int64_t> changes_ = 0;
  std::atomic<int64_t> removals_ = 0;
  std::atomic<bool> write_failed_ = false;
  absl::Mutex term_mutex_ ABSL_ACQUIRED_AFTER(files_mutex_);
  std::optional<uint64_t> term_start_ ABSL_GUARDED_BY(term_mutex_);
  absl::Mutex resume_mutex_;
  absl::Mutex version_mutex_;
  int version_ ABSL_GUARDED_BY(version_mutex_) = 0;
};

// Fails with DATA_LOSS unless `bytes` is a valid `Record`.
template <typename Record>
absl::StatusOr<Record> ParseRecord(std::string_view bytes) {
  Record record;
  if (record.ParseFromString(bytes)) return record;
  return absl::DataLossError("a stored record is damaged");
}

}  // namespace croupier

#endif  // CROUPIER_STORAGE_ROCKS_DATABASE_H_
