#ifndef CROUPIER_SOURCES_RANGE_H_
#define CROUPIER_SOURCES_RANGE_H_

#include <cstdint>
#include <memory>
#include <span>

#include "absl/status/statusor.h"
#include "base/fingerprint.h"
#include "sources/partitioned_source.h"

namespace croupier {

// A dataset of the keys 0, 1, 2 and so on, with no other column. It is a
// number, and stores nothing.
class Range final : public PartitionedSource {
 public:
  // The identity follows from the rule and the number of samples, so that of
  // `facts` is not used.
  explicit Range(const Facts& facts);

  v1::SourceInfo::Kind kind() const override { return v1::SourceInfo::DATASET; }
  bool computed() const override { return true; }
  absl::StatusOr<Fingerprint> IdentityAt(int64_t length) const override;
  absl::StatusOr<std::shared_ptr<const Partition>> Read(
      const ColumnSet& columns, int64_t partition) const override;
  absl::Status TryLookUp(std::span<int64_t> keys) const override;
};

}  // namespace croupier

#endif  // CROUPIER_SOURCES_RANGE_H_
