#ifndef CROUPIER_STORAGE_ROCKS_ATOMIC_WRITE_H_
#define CROUPIER_STORAGE_ROCKS_ATOMIC_WRITE_H_

#include <cstdint>
#include <future>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "storage/rocks/database.h"

namespace rocksdb {
class SstFileWriter;
}

namespace croupier {

// Writes any amount of data that becomes visible all at once, in bounded
// memory. A small write goes through the log. A large one is staged in SST
// files, which skips the log and compaction. A write that is destroyed before
// Commit leaves nothing behind.
class AtomicWrite {
 public:
  explicit AtomicWrite(Database& database);
  ~AtomicWrite();

  // Keys must ascend.
  absl::Status Put(std::string_view key, std::string_view value);
  // Like Put, but applies an extension to the key's value: see extension.h.
  absl::Status Extend(std::string_view key, std::string_view extension);

  // Stores the data, which is durable once this returns OK. Call it at most
  // once.
  absl::Status Commit();

 private:
  struct Entry {
    std::string key;
    std::string value;
    bool extends;
  };

  absl::Status Add(std::string_view key, std::string_view value, bool extends);
  absl::Status Stage(std::string_view key, std::string_view value,
                     bool extends);
  absl::Status AwaitFinished();

  Database& database_;
  std::vector<Entry> buffered_;
  FolderVersion version_ = FolderVersion::kFirst;
  int64_t bytes_ = 0;

  std::vector<std::string> files_;
  // These describe the last file.
  std::unique_ptr<rocksdb::SstFileWriter> writer_;
  std::string section_;
  // This finishes and syncs the previous file while the last one is being
  // written.
  std::future<absl::Status> finishing_;
};

}  // namespace croupier

#endif  // CROUPIER_STORAGE_ROCKS_ATOMIC_WRITE_H_
