#include "samples/testing.h"

#include <numeric>

#include "samples/schema.h"

namespace croupier {

v1::Schema SchemaOf(std::initializer_list<v1::Field> fields) {
  v1::Schema schema;
  schema.set_labels(v1::Schema::INTEGER_LABELS);
  schema.mutable_fields()->Add(fields.begin(), fields.end());
  return schema;
}

v1::Schema RichSchema() {
  v1::Schema schema =
      SchemaOf({TensorField("image", v1::DTYPE_UINT8, {3, 5}),
                RowsField("tokens", v1::DTYPE_INT32), BytesField("blob"),
                TextField("caption"), TensorField("score", v1::DTYPE_INT64),
                RowsField("audio", v1::DTYPE_INT16, {2})});
  schema.set_timestamps(true);
  schema.set_weights(true);
  for (int i : {3, 4, 5}) schema.mutable_fields(i)->set_nullable(true);
  return schema;
}

std::vector<int64_t> Keys(int64_t begin, int64_t count) {
  std::vector<int64_t> keys(count);
  std::iota(keys.begin(), keys.end(), begin);
  return keys;
}

std::optional<std::string> ValueFor(const v1::Field& field, int64_t key) {
  uint64_t state = static_cast<uint64_t>(key) * 31 + field.name().size();
  auto draw = [&state] {
    state = state * 6364136223846793005U + 1442695040888963407U;
    return state >> 33;
  };
  if (draw() % 4 == 0 && field.nullable()) return std::nullopt;
  const uint64_t rows = IsVariable(field) ? draw() % 20 : 1;
  std::string value(rows * RowBytes(field), '\0');
  for (char& byte : value) byte = static_cast<char>('a' + draw() % 26);
  return value;
}

v1::Samples SamplesFor(const v1::Schema& schema,
                       std::span<const int64_t> keys) {
  v1::Samples samples;
  samples.set_count(std::ssize(keys));
  for (int64_t key : keys) {
    samples.add_keys(key);
    if (HasLabels(schema)) samples.add_labels(LabelFor(key));
    if (schema.timestamps()) samples.add_timestamps(TimestampFor(key));
    if (schema.weights()) samples.add_weights(WeightFor(key));
  }
  for (const v1::Field& field : schema.fields()) {
    v1::Column& column = *samples.add_fields();
    std::string values;
    for (int64_t key : keys) {
      const std::optional<std::string> value = ValueFor(field, key);
      if (field.nullable()) column.mutable_nulls()->push_back(value ? 0 : 1);
      if (IsVariable(field)) {
        column.add_lengths(value.value_or("").size() / RowBytes(field));
      }
      values += value.value_or(
          std::string(IsVariable(field) ? 0 : RowBytes(field), '\0'));
    }
    column.set_values(absl::Cord(std::move(values)));
  }
  return samples;
}

}  // namespace croupier
