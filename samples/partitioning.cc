#include "samples/partitioning.h"

#include <algorithm>

#include "base/limits.h"
#include "base/status.h"
#include "samples/schema.h"

namespace croupier {

absl::StatusOr<v1::PartitionRule> ResolveRule(const v1::PartitionRule& rule) {
  v1::PartitionRule resolved;
  const bool counted = rule.max_samples() != 0;
  resolved.set_max_samples(counted ? rule.max_samples() : 65'536);
  resolved.set_max_bytes(rule.max_bytes() != 0 ? rule.max_bytes()
                         : counted             ? kMaxPartitionBytes
                                               : kMiB);
  CROUPIER_RETURN_IF_ERROR(
      CheckRange("partition samples", resolved.max_samples(), 1, kMaxSamples));
  CROUPIER_RETURN_IF_ERROR(CheckRange("partition bytes", resolved.max_bytes(),
                                      1, kMaxPartitionBytes));
  return resolved;
}

int64_t UniformPartitionSamples(const v1::Schema& schema,
                                const v1::PartitionRule& rule) {
  if (HasVariableField(schema)) return 0;
  return std::clamp<int64_t>(rule.max_bytes() / FixedSampleBytes(schema), 1,
                             rule.max_samples());
}

// Protobuf's encoding is not canonical, so the parts are hashed one by one.
Fingerprint EmptyIdentity(const v1::Schema& schema,
                          const v1::PartitionRule& rule) {
  Fingerprint identity = Fingerprint::Of("croupier dataset 1");
  auto add = [&identity](std::initializer_list<int64_t> numbers) {
    for (int64_t number : numbers) identity = identity.Then(number);
  };
  add({rule.max_samples(), rule.max_bytes(), schema.range(), schema.labels(),
       schema.timestamps(), schema.weights(), schema.fields_size()});
  for (const v1::Field& field : schema.fields()) {
    identity = identity.Then(field.name());
    add({field.kind(), field.dtype(), field.nullable(), field.shape_size()});
    for (int64_t extent : field.shape()) add({extent});
  }
  return identity;
}

Fingerprint RangeIdentity(const v1::PartitionRule& rule, int64_t length) {
  v1::Schema schema;
  schema.set_range(true);
  return EmptyIdentity(schema, rule).Then(length);
}

}  // namespace croupier
