// Creates and syncs folders, which RocksDB leaves to its user.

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

}  // namespace croupier

#endif  // CROUPIER_STORAGE_ROCKS_FOLDER_H_
