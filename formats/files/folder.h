// Folders as input.

#ifndef CROUPIER_FORMATS_FILES_FOLDER_H_
#define CROUPIER_FORMATS_FILES_FOLDER_H_

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "formats/input.h"

namespace croupier::ingest {

// Visits the files in a folder and those below it. Folders come in the order of
// their paths' bytes, and the files of each in that of their names. `enter` may
// keep it out of a folder.
absl::Status WalkFolder(const File& folder,
                        absl::FunctionRef<absl::Status(const File&)> visit,
                        absl::FunctionRef<bool(const File&)> enter);

// Counts what is left out of an ingest, to say so once.
class LeftOut {
 public:
  void Add(std::string_view name);
  // `what` is in the plural.
  void Note(const Settings& settings, const File& file,
            std::string_view what) const;

 private:
  int64_t count_ = 0;
  std::string first_;
};

// Warns where some names say "train" and others "test" or the like.
void NoteMixedSplits(const Settings& settings, const File& folder,
                     std::span<const std::string> names);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_FILES_FOLDER_H_
