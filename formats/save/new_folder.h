#ifndef CROUPIER_FORMATS_SAVE_NEW_FOLDER_H_
#define CROUPIER_FORMATS_SAVE_NEW_FOLDER_H_

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace croupier::ingest {

// A folder of files that appear only once all of them are written. They wait in
// a folder named croupier-….partial, which the destructor removes. Nothing that
// exists is ever replaced. Not thread-safe.
class NewFolder {
 public:
  // Fails with FAILED_PRECONDITION unless `path` is absent or an empty folder.
  static absl::StatusOr<std::unique_ptr<NewFolder>> Begin(
      const std::string& path);
  ~NewFolder();
  NewFolder(const NewFolder&) = delete;
  NewFolder& operator=(const NewFolder&) = delete;

  // Fails if `name` has been used, or has a slash.
  absl::Status Write(const std::string& name, std::string_view contents);

  // Makes the folder, with any parents that it lacks, by one rename. A folder
  // that was there already may be a mount point or a shell's working folder, so
  // it stays, and the files move into it in the order of writing.
  absl::Status Commit();

 private:
  NewFolder(std::filesystem::path path, std::filesystem::path aside,
            bool existed);

  const std::filesystem::path path_;
  const std::filesystem::path aside_;
  const bool existed_;
  std::vector<std::string> names_;
};

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_SAVE_NEW_FOLDER_H_
