// Folders in which a manifest or a log says which files count.

#ifndef CROUPIER_FORMATS_MANIFESTS_H_
#define CROUPIER_FORMATS_MANIFESTS_H_

#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "formats/files/folder.h"

namespace croupier::ingest {

// Follows the manifests that one walk of a folder comes across.
class Manifests {
 public:
  // Reads any manifest among a folder's entries, and moves the entries that a
  // manifest leaves out to `stale`. Refuses a table format that it cannot read.
  absl::Status Sift(const File& folder, std::vector<File>& entries,
                    LeftOut& stale);

  // Fails if a manifest lists something that the walk has not met.
  absl::Status CheckComplete() const;

 private:
  struct Listing {
    std::string manifest;
    // The ending of the files that the manifest speaks for. "/" stands for the
    // folders just below it.
    std::string ending;
    // Paths from the manifest's folder that are still to be met.
    std::set<std::string> paths;
  };

  absl::Status Read(const File& folder, const File& entry);
  bool IsStale(const File& entry);

  // The listings, by their folder's inner path with a slash at its end.
  std::multimap<std::string, Listing> listings_;
};

// Returns the names of the Arrow files in a folder that its state.json leaves
// out, or none if that cannot be told.
std::set<std::string> UnlistedArrowFiles(const std::string& folder);

// Returns an error if a file or folder that the user has named lies inside a
// table whose log may have replaced its files.
absl::Status CheckOutsideTables(const File& named);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_MANIFESTS_H_
