// Brings a primary's files to a replica's disk, and checks them.

#ifndef CROUPIER_STORAGE_REPLICA_DOWNLOADS_H_
#define CROUPIER_STORAGE_REPLICA_DOWNLOADS_H_

#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "proto/replica.pb.h"
#include "rocksdb/options.h"

namespace croupier {

// The primary, as a replica calls it.
class Primary {
 public:
  virtual ~Primary() = default;
  virtual absl::StatusOr<v1::FolderListing> List(
      const v1::ListFilesRequest& request) = 0;
  virtual absl::StatusOr<v1::FilePiece> Read(
      const v1::ReadFileRequest& request) = 0;
};

// Returns the error of a call on the replica's own disk that has set `errno`.
// It is never NOT_FOUND, which stands for a file that the primary has dropped.
absl::Status DiskError(std::string_view action, const std::string& path);

// Adds `bytes` bytes to a file, which is created if need be, and syncs it.
// `piece` returns those at an offset in the file.
absl::Status ExtendFile(const std::string& path, int64_t offset, int64_t bytes,
                        const std::function<absl::StatusOr<std::string>(
                            int64_t offset, int64_t bytes)>& piece);

// Extends a local file from `offset` to the listed length of `file`. Fails with
// NOT_FOUND if the primary no longer has it.
absl::Status Download(Primary& primary, const std::string& session,
                      const v1::FolderFile& file, int64_t offset,
                      const std::string& path);

// A folder of whole and checked tables, each named by its stamp. They outlast a
// failed attempt and a restart, so that none is fetched twice. Not thread-safe.
class TableShelf {
 public:
  // `options` must outlive the shelf.
  TableShelf(std::string folder, const rocksdb::Options& options)
      : folder_(std::move(folder)), options_(options) {}

  // Finds what is on the shelf, and adds hard links to the tables in `copy`.
  absl::Status Open(const std::string& copy);

  // Makes the shelf hold just the listing's tables. If the primary has dropped
  // some, it fetches all the others and then fails with NOT_FOUND.
  absl::Status Stock(Primary& primary, const v1::FolderListing& listing);

  std::string PathOf(const v1::FolderFile& table) const;

 private:
  absl::Status Fetch(Primary& primary, const std::string& session,
                     const v1::FolderFile& table) const;

  const std::string folder_;
  const rocksdb::Options& options_;
  std::set<std::string> paths_;
};

}  // namespace croupier

#endif  // CROUPIER_STORAGE_REPLICA_DOWNLOADS_H_
