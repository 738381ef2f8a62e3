// The stored form of a linked partition's location (docs/reference/format.md).

#ifndef CROUPIER_STORAGE_DATASETS_STORED_LOCATION_H_
#define CROUPIER_STORAGE_DATASETS_STORED_LOCATION_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "base/fingerprint.h"
#include "proto/locations.pb.h"

namespace croupier {

std::string EncodeLocation(const linked::Location& location);

// Fails with DATA_LOSS if the bytes are damaged.
absl::StatusOr<linked::Location> DecodeLocation(std::string_view stored);

// Returns the location's part of its dataset's identity. No path, time or ETag
// is in it.
Fingerprint HashLocation(const linked::Location& location);

}  // namespace croupier

#endif  // CROUPIER_STORAGE_DATASETS_STORED_LOCATION_H_
