#ifndef CROUPIER_SOURCES_GROUPED_SOURCE_H_
#define CROUPIER_SOURCES_GROUPED_SOURCE_H_

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "sources/partitioned_source.h"

namespace croupier {

// Some consecutive partitions of a parent, which make one partition of a packed
// or a bucketed source. The struct is stored on disk byte for byte as it lies
// in memory.
struct PartitionGroup {
  int64_t first_partition = 0;
  int64_t end_partition = 0;
  PartitionEnd end;

  // Returns the identity up to this group's end, given that before the group
  // and a hash of what the group holds.
  Fingerprint Extend(const Fingerprint& before,
                     const Fingerprint& contents) const {
    return before.Then(first_partition)
        .Then(end_partition)
        .Then(end.samples)
        .Then(end.variable_bytes)
        .Then(contents);
  }
};
static_assert(sizeof(PartitionGroup) == 48);

// Returns how many of a partition's samples are among the parent's first
// `documents`.
int64_t PinnedSize(const PartitionedSource& parent, int64_t documents,
                   int64_t partition);

// What packed and bucketed sources share. They hold no values: each partition
// is made from a group of the parent's whenever it is read.
class GroupedSource : public PartitionedSource {
 public:
  struct Recipe {
    // It has the id, name, identities, request id and arguments, and no more.
    Facts facts;
    v1::Packing packing;
    // A dataset, a selection or an annotation. A dataset may have grown since.
    std::shared_ptr<const PartitionedSource> parent;
    // There is at least one group.
    std::vector<PartitionGroup> groups;
  };

  const v1::Packing* packing() const final { return &packing_; }
  const PartitionedSource* parent() const final { return parent_.get(); }
  const PartitionedSource& dataset() const final { return parent_->dataset(); }
  bool stores_partitions() const final { return true; }
  void Summarize(v1::SourceInfo& info) const final;
  void Describe(v1::SourceInfo& info) const final;

 protected:
  GroupedSource(Recipe recipe, v1::Schema schema,
                std::vector<int64_t> field_bytes);

  const PartitionGroup& group(int64_t partition) const {
    return groups_[partition];
  }

  // Returns whether `contents` is the hash that the group was made with.
  bool Matches(int64_t partition, const Fingerprint& contents) const;

  // The samples that have one key in the parent, numbered within their group.
  // The count is 0 if no group has the key.
  struct Found {
    int64_t partition = 0;
    EntryRun documents;
  };
  absl::StatusOr<Found> FindInParent(int64_t key) const;
  // Returns the place of the parent's sample, which may be kNoSample.
  Found PlaceOf(int64_t sample) const;

 private:
  const v1::Packing packing_;
  const std::shared_ptr<const PartitionedSource> parent_;
  const std::vector<PartitionGroup> groups_;
};

}  // namespace croupier

#endif  // CROUPIER_SOURCES_GROUPED_SOURCE_H_
