#ifndef CROUPIER_SELECTOR_WEIGHTS_H_
#define CROUPIER_SELECTOR_WEIGHTS_H_

#include <memory>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "order/phases.h"
#include "sources/partitioned_source.h"

namespace croupier {

using PartitionedSources =
    std::vector<std::shared_ptr<const PartitionedSource>>;

// Scales a weight for each source so that they add up to 1. Fails if one is
// negative or not finite, or if all are 0.
absl::StatusOr<Weighting> Normalise(const PartitionedSources& sources,
                                    std::span<const double> weights,
                                    int64_t from = 0);

// Converts shares of the tokens to shares of the packs or buckets. Fails if a
// source is neither packed nor bucketed.
absl::StatusOr<Weighting> FromTokens(const PartitionedSources& sources,
                                     const Weighting& of_tokens);

}  // namespace croupier

#endif  // CROUPIER_SELECTOR_WEIGHTS_H_
