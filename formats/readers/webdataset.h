#ifndef CROUPIER_FORMATS_READERS_WEBDATASET_H_
#define CROUPIER_FORMATS_READERS_WEBDATASET_H_

#include "absl/status/statusor.h"
#include "formats/input.h"

namespace croupier::ingest {

// Tar files in which those that share a base name are one sample. The settings
// outlive the input.
absl::StatusOr<Input> OpenWebDataset(const Settings& settings);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_READERS_WEBDATASET_H_
