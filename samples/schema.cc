#include "samples/schema.h"

#include <algorithm>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"

namespace croupier {
namespace {

v1::Field MakeField(std::string_view name, v1::Field::Kind kind,
                    v1::DType dtype = v1::DTYPE_UNSPECIFIED,
                    std::initializer_list<int64_t> shape = {}) {
  v1::Field field;
  field.set_name(name);
  field.set_kind(kind);
  field.set_dtype(dtype);
  field.mutable_shape()->Add(shape.begin(), shape.end());
  return field;
}

absl::Status TooLarge() {
  return OverLimit("a sample would be larger than the limit of ",
                   FormatBytes(kMaxSampleBytes));
}

absl::Status CheckField(const v1::Field& field) {
  // A later release's encoding passes, and reads as plain text or bytes.
  if (field.encoding() != v1::Field::PLAIN &&
      v1::Field::Encoding_IsValid(field.encoding()) &&
      field.kind() != EncodedField("", field.encoding()).kind())
    return Invalid("the encoding does not go with the kind");
  if (field.kind() == v1::Field::BYTES || field.kind() == v1::Field::TEXT) {
    if (field.dtype() != v1::DTYPE_UNSPECIFIED || !field.shape().empty()) {
      return Invalid("bytes and text take no dtype or shape");
    }
    return absl::OkStatus();
  }
  if (field.kind() != v1::Field::TENSOR && field.kind() != v1::Field::ROWS) {
    return Invalid("the kind is missing or unknown");
  }
  int64_t bytes = DTypeBytes(field.dtype());
  if (bytes == 0) return Invalid("the dtype is missing or unknown");
  CROUPIER_RETURN_IF_ERROR(CheckRange("number of dimensions",
                                      field.shape_size(), 0, kMaxDimensions));
  for (int64_t extent : field.shape()) {
    if (extent < 1) return Invalid("the shape has the extent ", extent);
    if (extent > kMaxSampleBytes / bytes) return TooLarge();
    bytes *= extent;
  }
  return absl::OkStatus();
}

std::string FieldNames(const v1::Schema& schema) {
  constexpr int kShown = 12;
  if (schema.fields().empty()) return "no fields";
  std::vector<std::string> names;
  for (const v1::Field& field : schema.fields()) {
    names.push_back(names.size() < kShown ? Quote(field.name()) : "...");
    if (names.size() > kShown) break;
  }
  return absl::StrCat("the fields ", absl::StrJoin(names, ", "));
}

std::string DescribeLabels(const v1::Schema& schema) {
  if (!HasLabels(schema)) return "no labels";
  return schema.labels() == v1::Schema::NAMED_LABELS ? "text labels"
                                                     : "integer labels";
}

// Describes each part of a schema in words. Equal descriptions mean equal
// schemas.
std::vector<std::string> Traits(const v1::Schema& schema) {
  std::vector<std::string> traits = {
      schema.range() ? "a range of keys" : "stored samples",
      DescribeLabels(schema),
      schema.timestamps() ? "timestamps" : "no timestamps",
      schema.weights() ? "weights" : "no weights",
      absl::StrCat(FieldNames(schema), " (", schema.fields_size(), " in all)")};
  for (const v1::Field& field : schema.fields()) {
    traits.push_back(absl::StrCat("the field ", Quote(field.name()), " as ",
                                  DescribeType(field)));
  }
  return traits;
}

}  // namespace

v1::Field TensorField(std::string_view name, v1::DType dtype,
                      std::initializer_list<int64_t> shape) {
  return MakeField(name, v1::Field::TENSOR, dtype, shape);
}

v1::Field RowsField(std::string_view name, v1::DType dtype,
                    std::initializer_list<int64_t> shape) {
  return MakeField(name, v1::Field::ROWS, dtype, shape);
}

v1::Field BytesField(std::string_view name) {
  return MakeField(name, v1::Field::BYTES);
}

v1::Field TextField(std::string_view name) {
  return MakeField(name, v1::Field::TEXT);
}

v1::Field EncodedField(std::string_view name, v1::Field::Encoding encoding) {
  v1::Field field =
      encoding == v1::Field::JSON ? TextField(name) : BytesField(name);
  field.set_encoding(encoding);
  return field;
}

int64_t DTypeBytes(v1::DType dtype) {
  switch (dtype) {
    case v1::DTYPE_BOOL:
    case v1::DTYPE_INT8:
    case v1::DTYPE_UINT8:
      return 1;
    case v1::DTYPE_INT16:
    case v1::DTYPE_UINT16:
    case v1::DTYPE_FLOAT16:
    case v1::DTYPE_BFLOAT16:
      return 2;
    case v1::DTYPE_INT32:
    case v1::DTYPE_UINT32:
    case v1::DTYPE_FLOAT32:
      return 4;
    case v1::DTYPE_INT64:
    case v1::DTYPE_UINT64:
    case v1::DTYPE_FLOAT64:
      return 8;
    default:
      return 0;
  }
}

std::string DTypeName(v1::DType dtype) {
  return absl::AsciiStrToLower(
      absl::StripPrefix(v1::DType_Name(dtype), "DTYPE_"));
}

bool HasVariableField(const v1::Schema& schema) {
  return std::ranges::any_of(schema.fields(), IsVariable);
}

int64_t RowBytes(const v1::Field& field) {
  int64_t bytes = std::max<int64_t>(1, DTypeBytes(field.dtype()));
  for (int64_t extent : field.shape()) bytes *= extent;
  return bytes;
}

int64_t FixedSampleBytes(const v1::Schema& schema) {
  int64_t bytes = 8 + (HasLabels(schema) ? 8 : 0) +
                  (schema.timestamps() ? 8 : 0) + (schema.weights() ? 4 : 0);
  for (const v1::Field& field : schema.fields()) {
    bytes +=
        (IsVariable(field) ? 4 : RowBytes(field)) + (field.nullable() ? 1 : 0);
  }
  return bytes;
}

absl::Status CheckSchema(const v1::Schema& schema) {
  if (!v1::Schema::Labels_IsValid(schema.labels())) {
    return Invalid("the schema's kind of labels is unknown");
  }
  if (schema.fields_size() > kMaxFields ||
      schema.ByteSizeLong() > size_t{kMaxSchemaBytes}) {
    return OverLimit("the schema has ", schema.fields_size(),
                     " fields, and the limit is ", kMaxFields, " fields in ",
                     FormatBytes(kMaxSchemaBytes));
  }
  absl::flat_hash_set<std::string_view> names;
  for (const v1::Field& field : schema.fields()) {
    CROUPIER_RETURN_IF_ERROR(CheckName("field name", field.name()));
    const std::string context = absl::StrCat("field ", Quote(field.name()));
    if (!names.insert(field.name()).second) {
      return Invalid(context, " appears twice");
    }
    CROUPIER_RETURN_IF_ERROR(Annotate(CheckField(field), context));
  }
  if (FixedSampleBytes(schema) > kMaxSampleBytes) return TooLarge();
  if (schema.range() && FixedSampleBytes(schema) != sizeof(int64_t)) {
    return Invalid("a range dataset has keys and nothing else");
  }
  return absl::OkStatus();
}

absl::Status CheckSameSchema(const v1::Schema& stored,
                             const v1::Schema& given) {
  const std::vector<std::string> ours = Traits(stored);
  const std::vector<std::string> theirs = Traits(given);
  auto [our, their] = std::ranges::mismatch(ours, theirs);
  if (our == ours.end()) return absl::OkStatus();
  return Conflict("schema mismatch: the dataset has ", *our,
                  ", but the input has ", *their);
}

absl::StatusOr<int> FindField(const v1::Schema& schema, std::string_view name) {
  for (int i = 0; i < schema.fields_size(); ++i) {
    if (schema.fields(i).name() == name) return i;
  }
  return Error(absl::StatusCode::kNotFound, "there is no field ", Quote(name),
               ": the samples have ", FieldNames(schema));
}

std::string ValueName(const v1::Field& field) {
  if (field.encoding() != v1::Field::PLAIN &&
      v1::Field::Encoding_IsValid(field.encoding()))
    return absl::AsciiStrToLower(v1::Field::Encoding_Name(field.encoding()));
  if (field.kind() == v1::Field::BYTES) return "bytes";
  return field.kind() == v1::Field::TEXT ? "text" : DTypeName(field.dtype());
}

std::string DescribeType(const v1::Field& field) {
  std::string type = (field.nullable() ? "nullable " : "") + ValueName(field);
  std::vector<std::string> extents;
  if (field.kind() == v1::Field::ROWS) extents.emplace_back("*");
  for (int64_t extent : field.shape()) extents.push_back(absl::StrCat(extent));
  if (extents.empty()) return type;
  return absl::StrCat(type, "[", absl::StrJoin(extents, ", "), "]");
}

}  // namespace croupier
