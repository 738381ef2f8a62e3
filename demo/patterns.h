#ifndef CROUPIER_DEMO_PATTERNS_H_
#define CROUPIER_DEMO_PATTERNS_H_

#include <cstdint>
#include <string>

#include "client/client.h"

namespace croupier {

// Appends 28 x 28 images that a model can learn. Each image is one of ten fixed
// patterns under heavy noise that the seed decides, and its label says which
// pattern.
absl::Status IngestPatterns(const Client& client, const std::string& dataset,
                            int64_t count, uint64_t seed,
                            bool weighted = false);

}  // namespace croupier

#endif  // CROUPIER_DEMO_PATTERNS_H_
