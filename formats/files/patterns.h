// Names that stand for several files.

#ifndef CROUPIER_FORMATS_FILES_PATTERNS_H_
#define CROUPIER_FORMATS_FILES_PATTERNS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "formats/files/file.h"

namespace croupier::ingest {

// Returns the file of this name if there is one. Otherwise, takes the name as a
// pattern. Braces, as in {a,b} and {000..009}, give their names in the order
// written, and each must be found. The wildcards *, ?, [...] and ** give their
// matches in the byte order of the paths, and match nothing hidden.
absl::StatusOr<std::vector<File>> FindFiles(const std::string& name);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_FILES_PATTERNS_H_
