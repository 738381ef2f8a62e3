#include "sources/range.h"

#include "samples/partitioning.h"

namespace croupier {
namespace {

Source::Facts WithIdentity(Source::Facts facts) {
  facts.identity = RangeIdentity(facts.rule, facts.samples);
  return facts;
}

}  // namespace

Range::Range(const Facts& facts)
    : PartitionedSource(WithIdentity(facts),
                        UniformPartitionSamples(facts.schema, facts.rule), {}) {
}

absl::StatusOr<Fingerprint> Range::IdentityAt(int64_t length) const {
  return RangeIdentity(rule(), length);
}

absl::StatusOr<std::shared_ptr<const Partition>> Range::Read(
    const ColumnSet& /*columns*/, int64_t partition) const {
  auto read = std::make_shared<Partition>();
  read->chunks.push_back({.first_key = Start(partition)});
  return read;
}

absl::Status Range::TryLookUp(std::span<int64_t> keys) const {
  for (int64_t& key : keys) {
    if (key < 0 || key >= samples()) key = kNoSample;
  }
  return absl::OkStatus();
}

}  // namespace croupier
