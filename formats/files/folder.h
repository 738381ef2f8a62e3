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

// Visits the files in a folder and in the folders below it. Folders are sorted
// by the bytes of their paths, and each folder's files by the bytes of their
// names. A subfolder is skipped if `enter` returns false.
absl::Status WalkFolder(const File& folder,
                        absl::FunctionRef<absl::Status(const File&)> visit,
                        absl::FunctionRef<bool(const File&)> enter);

// Counts the files that are left out of an ingest, so that one note can report
// them all.
class LeftOut {
 public:
  void Add(std::string_view name);
  // Tells the user what was left out, if anything. `what` is a plural noun.
  void Note(const Settings& settings, const File& file,
            std::string_view what) const;

 private:
  int64_t count_ = 0;
  std::string first_;
};

// Warns if some names say "train" and others "test" or the like.
void NoteMixedSplits(const Settings& settings, const File& folder,
                     std::span<const std::string> names);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_FILES_FOLDER_H_
