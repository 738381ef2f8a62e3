// Made-up records whose label and bytes follow from the key.

#ifndef CROUPIER_DEMO_SYNTHETIC_H_
#define CROUPIER_DEMO_SYNTHETIC_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "client/client.h"

namespace croupier {

// Creates a dataset with the keys 0 to count - 1, labels, and the uint8 field
// "data" of `bytes` bytes, at least 8.
absl::Status IngestSynthetic(const Client& client, const std::string& dataset,
                             int64_t count, int64_t bytes);

bool IsSynthetic(int64_t key, int64_t label, std::string_view data);

}  // namespace croupier

#endif  // CROUPIER_DEMO_SYNTHETIC_H_
