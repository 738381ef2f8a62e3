#include "selector/annotate/checks.h"

#include "absl/container/flat_hash_map.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "samples/schema.h"
#include "selector/making.h"
#include "storage/annotations/annotation.h"

namespace croupier {
namespace {

// Describes what two fields must share to hold the same values.
std::string TypeOf(v1::Field field) {
  field.clear_nullable();
  return DescribeType(field);
}

absl::Status CheckSameTypes(const Source& parent, const v1::Schema& given) {
  absl::flat_hash_map<std::string_view, const v1::Field*> fields;
  for (const v1::Field& field : parent.schema().fields())
    fields.emplace(field.name(), &field);
  for (const v1::Field& field : given.fields()) {
    const auto found = fields.find(field.name());
    if (found == fields.end()) continue;
    const v1::Field& old = *found->second;
    const auto mismatch = [&](std::string_view has, std::string_view gets) {
      return Conflict("the field ", Quote(field.name()), " of ",
                      parent.DisplayName(), " is ", has,
                      ", but the new values are ", gets,
                      ": convert them, or give them another name");
    };
    if (TypeOf(old) != TypeOf(field))
      return mismatch(TypeOf(old), TypeOf(field));
    if (!old.time_unit().empty() && !field.time_unit().empty() &&
        old.time_unit() != field.time_unit())
      return mismatch("in " + old.time_unit(), "in " + field.time_unit());
  }
  return absl::OkStatus();
}

// A sample that is not listed takes as much memory as any other in a new field
// of fixed size.
absl::Status CheckSize(const PartitionedSource& parent,
                       const v1::Schema& annotated) {
  const ColumnSet keys(parent.schema(), false, false, false, {});
  const int64_t samples = parent.LargestLikelyBytes(keys) / keys.fixed_bytes();
  const int64_t added =
      FixedSampleBytes(annotated) - FixedSampleBytes(parent.schema());
  if (added <= kMaxAnnotationBytes / samples) return absl::OkStatus();
  return OverLimit("a partition of ", parent.DisplayName(), " has ", samples,
                   " samples, and ", FormatBytes(added),
                   " more for each would pass the limit of ",
                   FormatBytes(kMaxAnnotationBytes),
                   ": give the dataset a smaller --partition-samples");
}

}  // namespace

absl::Status CheckAnnotatable(const PartitionedSource& parent) {
  if (parent.packing() != nullptr) {
    return Conflict(
        Quote(parent.name()), " is a ", parent.KindName(), ": annotate its ",
        parent.parent()->DisplayName(), ", and then ",
        parent.schema().buckets() ? "bucket" : "pack", " the annotation");
  }
  if (parent.samples() > kMaxScannedSamples ||
      parent.partitions() > kMaxPartitions) {
    return OverLimit("an annotation may have ", kMaxScannedSamples,
                     " samples in ", kMaxPartitions, " partitions, and ",
                     parent.DisplayName(), " has ", parent.samples(), " in ",
                     parent.partitions());
  }
  return CheckChainCanGrow(parent);
}

absl::StatusOr<v1::Schema> StoredSchema(const PartitionedSource& parent,
                                        const v1::Schema& given) {
  CROUPIER_RETURN_IF_ERROR(CheckSchema(given));
  if (given.timestamps() || given.range() || given.sources() ||
      given.buckets() || given.has_overlap())
    return Invalid("an annotation takes only labels, weights and fields");
  if (!HasLabels(given) && !given.weights() && given.fields().empty())
    return Invalid("an annotation needs labels, weights or a field");
  CROUPIER_RETURN_IF_ERROR(CheckSameTypes(parent, given));
  if (given.labels() == v1::Schema::NAMED_LABELS &&
      parent.schema().labels() == v1::Schema::INTEGER_LABELS) {
    return Conflict("the labels of ", parent.DisplayName(),
                    " are numbers with no names, but the new ones are names");
  }
  storage::AnnotationRecord record;
  record.set_samples(parent.samples());
  v1::Schema& stored = *record.mutable_schema() = given;
  if (HasLabels(given) && HasLabels(parent.schema()))
    stored.set_labels(parent.schema().labels());
  const v1::Schema annotated = AnnotatedSchema(parent.schema(), record);
  CROUPIER_RETURN_IF_ERROR(CheckSchema(annotated));
  CROUPIER_RETURN_IF_ERROR(CheckSize(parent, annotated));
  return stored;
}

}  // namespace croupier
