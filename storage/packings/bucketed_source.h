#ifndef CROUPIER_STORAGE_PACKINGS_BUCKETED_SOURCE_H_
#define CROUPIER_STORAGE_PACKINGS_BUCKETED_SOURCE_H_

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "sources/grouped_source.h"

namespace croupier {

class Database;

// Returns what a group's two stored lists add to the identity.
Fingerprint HashBuckets(std::string_view members, std::string_view ends);

// A parent's samples, sorted by length within each group and dealt in buckets.
// samples() counts the members, which are read like any others, and length()
// counts the buckets.
class BucketedSource final : public GroupedSource {
 public:
  // The row at which each bucket ends, for each group.
  using Ends = std::vector<std::vector<uint32_t>>;

  // `database` must outlive every read.
  BucketedSource(const Database& database, const Recipe& recipe, Ends ends);

  v1::SourceInfo::Kind kind() const override {
    return v1::SourceInfo::BUCKETED;
  }
  const std::vector<std::string>& label_names() const override {
    return parent()->label_names();
  }
  int64_t length() const override { return first_buckets_.back(); }
  Layout LayoutOf(int64_t length) const override;
  std::span<const uint32_t> BucketEnds(int64_t partition) const override {
    return ends_[partition];
  }

  absl::StatusOr<std::shared_ptr<const Partition>> Read(
      const ColumnSet& columns, int64_t partition) const override;
  absl::Status TryLookUp(std::span<int64_t> keys) const override;
  absl::StatusOr<std::vector<EntryRun>> FindDealt(int64_t key) const override;
  absl::Status CheckPartition(int64_t partition) const override {
    return ReadRows(partition).status();
  }

 private:
  // Returns the row that each of a group's samples has, in the parent's order.
  absl::StatusOr<std::vector<uint32_t>> ReadRows(int64_t partition) const;

  const Database& database_;
  const Ends ends_;
  // Each group's first bucket, followed by the number of buckets.
  std::vector<int64_t> first_buckets_ = {0};
};

}  // namespace croupier

#endif  // CROUPIER_STORAGE_PACKINGS_BUCKETED_SOURCE_H_
