#ifndef CROUPIER_FORMATS_READERS_IPC_H_
#define CROUPIER_FORMATS_READERS_IPC_H_

#include "absl/status/statusor.h"
#include "formats/input.h"

namespace croupier::ingest {

// Arrow's files and streams, which Hugging Face's datasets are saved as. The
// settings outlive the input.
absl::StatusOr<Input> OpenIpc(const Settings& settings);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_READERS_IPC_H_
