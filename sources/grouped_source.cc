#include "sources/grouped_source.h"

#include <algorithm>
#include <utility>

#include "base/status.h"

namespace croupier {
namespace {

Source::Facts FactsOf(const GroupedSource::Recipe& recipe, v1::Schema schema,
                      std::vector<int64_t> field_bytes) {
  Source::Facts facts = recipe.facts;
  facts.schema = std::move(schema);
  facts.field_bytes = std::move(field_bytes);
  facts.rule = recipe.parent->rule();
  facts.samples = recipe.groups.back().end.samples;
  facts.linked = recipe.parent->facts().linked;
  if (facts.linked) facts.linked->reads_rows = false;
  return facts;
}

PartitionTable TableOfGroups(std::span<const PartitionGroup> groups) {
  std::vector<PartitionEnd> ends(groups.size());
  std::ranges::transform(groups, ends.begin(), &PartitionGroup::end);
  return TableOf(ends);
}

}  // namespace

int64_t PinnedSize(const PartitionedSource& parent, int64_t documents,
                   int64_t partition) {
  return std::min(parent.Start(partition + 1), documents) -
         parent.Start(partition);
}

GroupedSource::GroupedSource(Recipe recipe, v1::Schema schema,
                             std::vector<int64_t> field_bytes)
    : PartitionedSource(
          FactsOf(recipe, std::move(schema), std::move(field_bytes)),
          /*uniform_size=*/0, TableOfGroups(recipe.groups)),
      packing_(std::move(recipe.packing)),
      parent_(std::move(recipe.parent)),
      groups_(std::move(recipe.groups)) {}

void GroupedSource::Summarize(v1::SourceInfo& info) const {
  PartitionedSource::Summarize(info);
  info.set_dataset(dataset().name());
}

void GroupedSource::Describe(v1::SourceInfo& info) const {
  PartitionedSource::Describe(info);
  *info.mutable_packing() = packing_;
}

bool GroupedSource::Matches(int64_t partition,
                            const Fingerprint& contents) const {
  const Fingerprint before =
      partition == 0 ? Fingerprint() : group(partition - 1).end.identity;
  return group(partition).Extend(before, contents) ==
         group(partition).end.identity;
}

GroupedSource::Found GroupedSource::PlaceOf(int64_t sample) const {
  if (sample == kNoSample || sample >= packing_.documents()) return {};
  const int64_t partition = parent_->PartitionOf(sample);
  const auto found = std::ranges::upper_bound(groups_, partition, {},
                                              &PartitionGroup::end_partition);
  if (found == groups_.end() || found->first_partition > partition) return {};
  return {found - groups_.begin(),
          {sample - parent_->Start(found->first_partition), 1}};
}

absl::StatusOr<GroupedSource::Found> GroupedSource::FindInParent(
    int64_t key) const {
  CROUPIER_ASSIGN_OR_RETURN(const std::vector<EntryRun> samples,
                            parent_->FindDealt(key));
  if (samples.empty()) return Found();
  Found found = PlaceOf(samples[0].first);
  found.documents.count *= samples[0].count;
  return found;
}

}  // namespace croupier
