// Creates, syncs and swaps folders, which RocksDB leaves to its user.

#ifndef CROUPIER_STORAGE_ROCKS_FOLDER_H_
#define CROUPIER_STORAGE_ROCKS_FOLDER_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace croupier {

// Creates the folder and its parents, and syncs their entries. `name` is what
// a message calls it, as in `the data folder "x"`.
absl::Status MakeFolder(const std::string& folder, std::string_view name);

absl::Status SyncFolder(const std::string& folder);

// Returns where in a data folder a replica keeps all but its copy.
inline std::string ReplicaWorkIn(const std::string& data) {
  return data + "/rocksdb.replica";
}

// Returns where a replica's next copy lies, whole and synced, just before it
// takes the old one's place.
inline std::string NextCopyIn(const std::string& data) {
  return data + "/rocksdb.next";
}

// Renames a file or a folder, and syncs the folder that it ends up in.
absl::Status Move(const std::string& from, const std::string& to);

// These two need the data folder's sole lock. The first ends a swap of copies
// that was cut short. The second also removes what only a replica needs.
absl::Status SettleNextCopy(const std::string& data);
absl::Status EndReplica(const std::string& data);

}  // namespace croupier

#endif  // CROUPIER_STORAGE_ROCKS_FOLDER_H_
