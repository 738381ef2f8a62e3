// Sizes, checks and descriptions of schemas.

#ifndef CROUPIER_SAMPLES_SCHEMA_H_
#define CROUPIER_SAMPLES_SCHEMA_H_

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "proto/samples.pb.h"

namespace croupier {

v1::Field TensorField(std::string_view name, v1::DType dtype,
                      std::initializer_list<int64_t> shape = {});
v1::Field RowsField(std::string_view name, v1::DType dtype,
                    std::initializer_list<int64_t> shape = {});
v1::Field BytesField(std::string_view name);
v1::Field TextField(std::string_view name);
// Returns a text or bytes field, whichever kind the encoding needs.
v1::Field EncodedField(std::string_view name, v1::Field::Encoding encoding);

// Returns the size of one element, or 0 for an unknown type.
int64_t DTypeBytes(v1::DType dtype);
// Returns the type's name as NumPy spells it, as in "uint8".
std::string DTypeName(v1::DType dtype);

// Returns whether the field's values differ in length, and so have
// Column.lengths.
inline bool IsVariable(const v1::Field& field) {
  return field.kind() != v1::Field::TENSOR;
}
// Returns whether each of the field's values is one number.
inline bool IsScalar(const v1::Field& field) {
  return !IsVariable(field) && field.shape().empty();
}
bool HasVariableField(const v1::Schema& schema);
inline bool HasLabels(const v1::Schema& schema) {
  return schema.labels() != v1::Schema::NO_LABELS;
}

// The size of a tensor, or of one unit of Column.lengths.
int64_t RowBytes(const v1::Field& field);

// A sample's size without the values of its variable fields. It counts the key,
// label, timestamp and weight, 4 bytes for a length and 1 for a null flag.
int64_t FixedSampleBytes(const v1::Schema& schema);

// Checks a schema. The functions above need a schema that passes this check.
absl::Status CheckSchema(const v1::Schema& schema);

// Fails with FAILED_PRECONDITION, naming the first difference, unless the
// schemas are equal.
absl::Status CheckSameSchema(const v1::Schema& stored, const v1::Schema& given);

// Returns a field's index. Fails with NOT_FOUND, listing the schema's fields.
absl::StatusOr<int> FindField(const v1::Schema& schema, std::string_view name);

// Returns the name of a field's dtype or encoding, or else "text" or "bytes".
std::string ValueName(const v1::Field& field);

// Describes a field's type, as in "uint8[28, 28]", "int32[*]" or "nullable
// text".
std::string DescribeType(const v1::Field& field);

}  // namespace croupier

#endif  // CROUPIER_SAMPLES_SCHEMA_H_
