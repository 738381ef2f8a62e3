#ifndef CROUPIER_CLIENT_INGEST_FORMATS_H_
#define CROUPIER_CLIENT_INGEST_FORMATS_H_

#include "absl/status/statusor.h"
#include "client/ingest/input.h"

namespace croupier::ingest {

// Opens the files in the format that the settings or the first file imply. It
// refuses settings of another format. The settings outlive the input.
absl::StatusOr<Input> OpenInput(const Settings& settings);

}  // namespace croupier::ingest

#endif  // CROUPIER_CLIENT_INGEST_FORMATS_H_
