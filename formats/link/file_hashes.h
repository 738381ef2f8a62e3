// What a link reads of each file to tell it from others.

#ifndef CROUPIER_FORMATS_LINK_FILE_HASHES_H_
#define CROUPIER_FORMATS_LINK_FILE_HASHES_H_

#include <vector>

#include "absl/status/statusor.h"
#include "base/fingerprint.h"
#include "formats/input.h"

namespace croupier::ingest {

// Returns each of the settings' files with its stamp, and with a hash of its
// size and of evenly spaced blocks. The hash is a stored format. Call it within
// a RootScope.
absl::StatusOr<std::vector<linked::LinkedFile>> SampleFiles(
    const Settings& settings);

// Returns a hash of the names, sizes and times of all the files that a link
// would use. It opens none of them.
absl::StatusOr<Fingerprint> HashListing(const Settings& settings);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_LINK_FILE_HASHES_H_
