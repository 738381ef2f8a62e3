#ifndef CROUPIER_STORAGE_REPLICA_COPY_H_
#define CROUPIER_STORAGE_REPLICA_COPY_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "proto/replica.pb.h"
#include "storage/replica/downloads.h"
#include "storage/store.h"

namespace croupier {

// A replica's data folder, and the read-only store that serves it. At every
// moment, the folder is one that a primary could open, in a state that the
// primary has had.
//
// If only the primary's logs have grown, the copy's are extended in place. Any
// other change is put together in a view: a new folder with hard links to the
// tables. Reads go to that view, whose files no later change removes, and links
// to its files then take the place of the data folder's own.
//
// Not thread-safe, though the store is.
class Copy {
 public:
  // Creates the folder if need be. The store is empty if the folder is.
  static absl::StatusOr<std::unique_ptr<Copy>> Open(const std::string& folder);

  Store& store() const { return *store_; }

  // Brings the copy up to what the primary has now. After a failure the store
  // goes on serving, and the call may be made again. NOT_FOUND means that the
  // primary has dropped a file meanwhile. `deleted` gets the ids of the sources
  // that have gone.
  absl::Status Update(Primary& primary, std::vector<uint64_t>& deleted);

  // Returns when the last Update that made the folder current began, even in an
  // earlier process. For a folder that has had none, it is the time of its last
  // change.
  std::optional<absl::Time> UpdatedAt() const;

 private:
  Copy(std::string folder, std::unique_ptr<Store> store);

  // Serves what the folder holds.
  absl::Status OpenOwn();
  absl::Status CopyFiles(Primary& primary, v1::FolderListing listing,
                         std::vector<uint64_t>& deleted);
  absl::Status ExtendLogs(Primary& primary, const v1::FolderListing& listing);
  absl::Status Replace(Primary& primary, const v1::FolderListing& listing,
                       std::vector<uint64_t>& deleted);
  absl::Status FillView(Primary& primary, const v1::FolderListing& listing,
                        const std::string& view);
  // Makes the files of `view` the data folder's own.
  absl::Status Commit(const std::string& view) const;
  std::string NewViewPath();

  const std::string folder_;
  const std::unique_ptr<Store> store_;
  Database& database_ = store_->database();
  TableShelf shelf_;
  bool shelf_open_ = false;
  int64_t views_ = 0;
  // When the update that is under way began.
  absl::Time begun_;
  // This is empty while there is no copy.
  std::string identity_;
  // What the view that is being read was last brought up to. It is unset if the
  // next update must make a new view from nothing but the tables.
  std::optional<v1::FolderListing> listing_;
  bool catalog_outdated_ = false;
};

}  // namespace croupier

#endif  // CROUPIER_STORAGE_REPLICA_COPY_H_
