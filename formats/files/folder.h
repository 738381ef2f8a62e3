// Folders as input.

#ifndef CROUPIER_FORMATS_FILES_FOLDER_H_
#define CROUPIER_FORMATS_FILES_FOLDER_H_

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "formats/input.h"

namespace croupier::ingest {

// Visits the files in a folder and in the folders below it. Folders are sorted
// by the bytes of their paths, and each folder's files by the bytes of their
// names. `sift` sees each folder with its entries first, and may remove some.
using Sift = absl::FunctionRef<absl::Status(const File& folder,
                                            std::vector<File>& entries)>;
absl::Status WalkFolder(const File& folder,
                        absl::FunctionRef<absl::Status(const File&)> visit,
                        Sift sift);

// Returns whether a file or folder of this base name is one that an editor or a
// system leaves among a user's own.
bool IsDropping(std::string_view name);

// Counts the files that are left out of an ingest, so that one note can report
// them all.
class LeftOut {
 public:
  void Add(std::string_view name);
  // Removes and counts the entries that are `unwanted`.
  void Remove(std::vector<File>& entries,
              absl::FunctionRef<bool(const File&)> unwanted);
  // Removes and counts droppings, and the entries whose names start with a dot.
  absl::Status RemoveHidden(const File& folder, std::vector<File>& entries);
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
