#ifndef CROUPIER_STORAGE_REPLICA_ORIGINAL_H_
#define CROUPIER_STORAGE_REPLICA_ORIGINAL_H_

#include <cstdint>
#include <map>
#include <string>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "proto/replica.pb.h"
#include "storage/rocks/database.h"

namespace croupier {

// A primary's data folder, as its replicas copy it. It keeps nothing for any
// replica and flushes nothing, so a replica that stalls costs the primary
// nothing. Thread-safe. proto/replica.proto says how each call can fail.
class Original {
 public:
  explicit Original(Database& database) : database_(database) {}

  absl::StatusOr<v1::FolderListing> List(const v1::ListFilesRequest& request);
  absl::StatusOr<v1::FilePiece> Read(const v1::ReadFileRequest& request) const;

 private:
  // Fails with NOT_FOUND if a table has been deleted since it was listed.
  absl::Status AddStamps(v1::FolderListing& listing);

  Database& database_;
  absl::Mutex mutex_;
  // The stamps of the tables that were last listed, by number.
  std::map<uint64_t, std::string> stamps_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace croupier

#endif  // CROUPIER_STORAGE_REPLICA_ORIGINAL_H_
