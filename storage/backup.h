// Makes, lists and restores backups with RocksDB's BackupEngine. The backups in
// one folder share their files.

#ifndef CROUPIER_STORAGE_BACKUP_H_
#define CROUPIER_STORAGE_BACKUP_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "storage/store.h"

namespace croupier {

struct Backup {
  int64_t id = 0;
  // When the backup was made, in seconds since 1970.
  int64_t time = 0;
  int64_t bytes = 0;
};

// Copies the store as it is at one moment, while writes go on, and reads the
// copy back to verify it. It then deletes all but the newest `keep` backups,
// unless `keep` is 0. A backup that fails is removed. Fails with ABORTED while
// the backup folder is in use. A repeated `request_id` gives the backup that it
// made before.
absl::StatusOr<Backup> CreateBackup(Store& store, const std::string& backups,
                                    int64_t keep,
                                    absl::FunctionRef<bool()> cancelled,
                                    std::string_view request_id = "");

// Returns the backups, oldest first. Fails with ABORTED while a backup is being
// made.
absl::StatusOr<std::vector<Backup>> ListBackups(const std::string& backups);

struct RestoreOptions {
  std::string backups;
  std::string data;
  // If the id is left out, the newest backup is restored.
  std::optional<int64_t> id;
  // Allows a restore into a data folder that has data. That data is lost.
  bool replace = false;
};

// Restores a backup. The data folder keeps its old data until the copy has been
// verified. If a crash cuts the swap short, the folder refuses to open until a
// restore is run again.
absl::StatusOr<Backup> Restore(const RestoreOptions& options);

}  // namespace croupier

#endif  // CROUPIER_STORAGE_BACKUP_H_
