#include "storage/packings/bucketed_source.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "absl/numeric/int128.h"
#include "base/status.h"
#include "samples/excerpt.h"
#include "storage/rocks/database.h"
#include "storage/rocks/keys.h"

namespace croupier {
namespace {

v1::Schema SchemaOf(const Source& parent) {
  v1::Schema schema = parent.schema();
  schema.set_buckets(true);
  return schema;
}

std::vector<int64_t> FieldBytesOf(const GroupedSource::Recipe& recipe) {
  std::vector<int64_t> field_bytes = recipe.parent->facts().field_bytes;
  for (int64_t& bytes : field_bytes)
    bytes =
        static_cast<int64_t>(absl::int128(bytes) * recipe.packing.documents() /
                             recipe.parent->samples());
  return field_bytes;
}

}  // namespace

Fingerprint HashBuckets(std::string_view members, std::string_view ends) {
  return Fingerprint::Of(members).Then(ends);
}

BucketedSource::BucketedSource(const Database& database, const Recipe& recipe,
                               Ends ends)
    : GroupedSource(recipe, SchemaOf(*recipe.parent), FieldBytesOf(recipe)),
      database_(database),
      ends_(std::move(ends)) {
  for (const std::vector<uint32_t>& of_group : ends_)
    first_buckets_.push_back(first_buckets_.back() + std::ssize(of_group));
}

Layout BucketedSource::LayoutOf(int64_t /*length*/) const {
  return Layout::Varied(length(), partitions(),
                        [this, alive = Shared()](int64_t partition) {
                          return first_buckets_[partition];
                        });
}

absl::StatusOr<std::vector<uint32_t>> BucketedSource::ReadRows(
    int64_t partition) const {
  const auto stored =
      database_.Get(keys::Chunk(id(), partition, keys::kMembers));
  CROUPIER_RETURN_IF_ERROR(CheckExists());
  if (!absl::IsNotFound(stored.status()))
    CROUPIER_RETURN_IF_ERROR(
        Annotate(stored.status(), PartitionName(partition)));
  if (!stored.ok() ||
      !Matches(partition, HashBuckets(**stored, AsBytes(ends_[partition]))))
    return absl::DataLossError(PartitionName(partition) +
                               ": its buckets do not match their hash");
  std::vector<uint32_t> rows(Size(partition));
  for (uint32_t row = 0; row < rows.size(); ++row)
    rows[Load<uint32_t>((*stored)->data(), row)] = row;
  return rows;
}

absl::StatusOr<std::shared_ptr<const Partition>> BucketedSource::Read(
    const ColumnSet& columns, int64_t partition) const {
  CROUPIER_ASSIGN_OR_RETURN(const std::vector<uint32_t> rows,
                            ReadRows(partition));
  ExcerptBuilder builder(columns, std::ssize(rows));
  auto next = rows.begin();
  for (int64_t i = group(partition).first_partition;
       i < group(partition).end_partition; ++i) {
    CROUPIER_ASSIGN_OR_RETURN(const auto read, parent()->Read(columns, i));
    std::vector<ExcerptBuilder::Move> moves(
        PinnedSize(*parent(), packing()->documents(), i));
    for (uint32_t from = 0; from < moves.size(); ++from)
      moves[from] = {from, *next++};
    builder.Take(*read, moves);
  }
  return std::move(builder).Finish();
}

absl::Status BucketedSource::TryLookUp(std::span<int64_t> keys) const {
  CROUPIER_RETURN_IF_ERROR(parent()->TryLookUp(keys));
  // The samples are taken in order, so that each list is read once.
  std::vector<size_t> order(keys.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t i) { return keys[i]; });
  int64_t read = -1;
  std::vector<uint32_t> rows;
  for (const size_t i : order) {
    const auto [partition, samples] =
        PlaceOf(std::exchange(keys[i], kNoSample));
    if (samples.count == 0) continue;
    if (std::exchange(read, partition) != partition) {
      CROUPIER_ASSIGN_OR_RETURN(rows, ReadRows(partition));
    }
    keys[i] = Start(partition) + rows[samples.first];
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<EntryRun>> BucketedSource::FindDealt(
    int64_t key) const {
  CROUPIER_ASSIGN_OR_RETURN(const Found found, FindInParent(key));
  std::vector<EntryRun> buckets;
  if (found.documents.count == 0) return buckets;
  CROUPIER_ASSIGN_OR_RETURN(const std::vector<uint32_t> rows,
                            ReadRows(found.partition));
  const std::vector<uint32_t>& ends = ends_[found.partition];
  // The repeats of a sample are equally long, and so stay side by side.
  auto bucket_of = [&](int64_t repeat) {
    return std::ranges::upper_bound(ends,
                                    rows[found.documents.first + repeat]) -
           ends.begin();
  };
  buckets.push_back({first_buckets_[found.partition] + bucket_of(0),
                     bucket_of(found.documents.count - 1) - bucket_of(0) + 1});
  return buckets;
}

}  // namespace croupier
