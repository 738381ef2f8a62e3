#include "samples/column_set.h"

#include <algorithm>
#include <numeric>

#include "samples/schema.h"

namespace croupier {
namespace {

std::vector<int> AllFields(const v1::Schema& schema) {
  std::vector<int> fields(schema.fields_size());
  std::iota(fields.begin(), fields.end(), 0);
  return fields;
}

}  // namespace

ColumnSet::ColumnSet(const v1::Schema& stored)
    : ColumnSet(stored, true, true, true, AllFields(stored)) {}

ColumnSet::ColumnSet(const v1::Schema& stored, bool labels, bool timestamps,
                     bool weights, std::span<const int> fields) {
  if (labels) schema_.set_labels(stored.labels());
  schema_.set_timestamps(timestamps && stored.timestamps());
  schema_.set_weights(weights && stored.weights());
  schema_.set_sources(stored.sources());
  schema_.set_buckets(stored.buckets());
  if (stored.has_overlap()) schema_.set_overlap(stored.overlap());

  specs_.push_back({ColumnSpec::kKeys, 8});
  if (HasLabels(schema_)) specs_.push_back({ColumnSpec::kLabels, 8});
  if (schema_.timestamps()) specs_.push_back({ColumnSpec::kTimestamps, 8});
  if (schema_.weights()) specs_.push_back({ColumnSpec::kWeights, 4});
  for (int index : fields) {
    const v1::Field& field = *schema_.add_fields() = stored.fields(index);
    specs_.push_back({ColumnSpec::kFirstField + index, RowBytes(field),
                      IsVariable(field), field.nullable()});
  }

  Summarize();
}

ColumnSet ColumnSet::OfIds(const v1::Schema& stored, std::span<const int> ids) {
  std::vector<int> fields;
  for (const int id : ids) {
    if (id >= ColumnSpec::kFirstField)
      fields.push_back(id - ColumnSpec::kFirstField);
  }
  const auto has = [&](int id) { return std::ranges::count(ids, id) > 0; };
  return {stored, has(ColumnSpec::kLabels), has(ColumnSpec::kTimestamps),
          has(ColumnSpec::kWeights), fields};
}

ColumnSet ColumnSet::WithoutWeights() const {
  ColumnSet rest = *this;
  rest.schema_.clear_weights();
  std::erase_if(rest.specs_, [](const ColumnSpec& spec) {
    return spec.id == ColumnSpec::kWeights;
  });
  rest.Summarize();
  return rest;
}

void ColumnSet::Summarize() {
  id_ = {};
  fixed_bytes_ = FixedSampleBytes(schema_);
  variable_ = HasVariableField(schema_);
  for (const ColumnSpec& spec : specs_) id_ = id_.Then(spec.id);
}

}  // namespace croupier
