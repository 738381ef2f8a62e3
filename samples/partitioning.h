// Partition rules, and the part of a source's identity that needs no samples.
// Both are stored formats (docs/reference/format.md).

#ifndef CROUPIER_SAMPLES_PARTITIONING_H_
#define CROUPIER_SAMPLES_PARTITIONING_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "base/fingerprint.h"
#include "proto/samples.pb.h"

namespace croupier {

// Checks a rule and fills in its defaults. The functions below need a rule that
// has been resolved in this way.
absl::StatusOr<v1::PartitionRule> ResolveRule(const v1::PartitionRule& rule);

// Returns the number of samples in each full partition, or 0 if samples differ
// in size.
int64_t UniformPartitionSamples(const v1::Schema& schema,
                                const v1::PartitionRule& rule);

// The identity of a dataset that has no samples yet.
Fingerprint EmptyIdentity(const v1::Schema& schema,
                          const v1::PartitionRule& rule);

Fingerprint RangeIdentity(const v1::PartitionRule& rule, int64_t length);

}  // namespace croupier

#endif  // CROUPIER_SAMPLES_PARTITIONING_H_
