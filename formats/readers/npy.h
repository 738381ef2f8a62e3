#ifndef CROUPIER_FORMATS_READERS_NPY_H_
#define CROUPIER_FORMATS_READERS_NPY_H_

#include "absl/status/statusor.h"
#include "formats/input.h"

namespace croupier::ingest {

// NumPy's .npy: each item is the field "data". The settings outlive the input.
absl::StatusOr<Input> OpenNpy(const Settings& settings);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_READERS_NPY_H_
