#include "formats/table/encodings.h"

#include <arrow/array/builder_binary.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/cord.h"
#include "base/bytes.h"
#include "formats/arrow_status.h"
#include "formats/raw/npy_header.h"
#include "formats/table/as_text.h"
#include "formats/table/lists.h"
#include "formats/table/numbers.h"
#include "formats/table/types.h"
#include "samples/schema.h"

namespace croupier::ingest {
namespace {

using Value = nlohmann::ordered_json;
using Values = std::vector<Value>;

// Calls `write` for each value that is not null, to add its bytes to a string.
template <typename Write>
absl::StatusOr<ArrayPtr> BuildBytes(const arrow::Array& array, Write write) {
  CROUPIER_ASSIGN_OR_RETURN(const ArrayPtr strings, BuildStrings(array, write));
  return Unwrap(strings->View(arrow::large_binary()));
}

// Returns a value for each row, which is null where the row is.
template <typename Make>
Values EachRow(const arrow::Array& array, Make make) {
  Values values(array.length());
  for (int64_t row = 0; row < array.length(); ++row) {
    if (array.IsValid(row)) values[row] = make(row);
  }
  return values;
}

template <typename T>
absl::StatusOr<Values> NumbersAs(const ArrayPtr& array, v1::DType dtype) {
  CROUPIER_ASSIGN_OR_RETURN(const ArrayPtr wide, Numbers(array, dtype));
  return EachRow(*wide, [&](int64_t row) {
    return array->type_id() == arrow::Type::BOOL
               ? Value(Span<T>(wide)[row] != 0)
               : Value(Span<T>(wide)[row]);
  });
}

absl::StatusOr<Values> Decode(ArrayPtr array);

absl::StatusOr<Values> DecodeStructs(const arrow::StructArray& structs) {
  if (IsFileType(*structs.type())) {
    const auto& type = static_cast<const arrow::StructType&>(*structs.type());
    CROUPIER_ASSIGN_OR_RETURN(
        const ArrayPtr bytes,
        Unwrap(structs.GetFlattenedField(type.GetFieldIndex("bytes"), Pool())));
    if (bytes->ComputeLogicalNullCount() > structs.null_count())
      return PathWithoutBytes();
    return Decode(bytes);
  }
  std::vector<Values> parts;
  for (int i = 0; i < structs.num_fields(); ++i) {
    CROUPIER_ASSIGN_OR_RETURN(const ArrayPtr part,
                              Unwrap(structs.GetFlattenedField(i, Pool())));
    CROUPIER_ASSIGN_OR_RETURN(parts.emplace_back(), Decode(part));
  }
  return EachRow(structs, [&](int64_t row) {
    Value object = Value::object();
    for (int i = 0; i < structs.num_fields(); ++i)
      object[structs.type()->field(i)->name()] = std::move(parts[i][row]);
    return object;
  });
}

absl::StatusOr<Values> Decode(ArrayPtr array) {
  CROUPIER_ASSIGN_OR_RETURN(array, Bare(array));
  const arrow::DataType& type = *array->type();
  if (type.id() == arrow::Type::STRUCT)
    return DecodeStructs(static_cast<const arrow::StructArray&>(*array));
  if (type.id() == arrow::Type::MAP) {
    const auto entries = array->data()->Copy();
    entries->type = arrow::list(type.field(0));
    return Decode(arrow::MakeArray(entries));
  }
  if (IsList(type)) {
    CROUPIER_ASSIGN_OR_RETURN(const Items items, ItemsOf(*array));
    CROUPIER_ASSIGN_OR_RETURN(Values inner, Decode(items.values));
    auto next = std::make_move_iterator(inner.begin());
    return EachRow(*array, [&](int64_t row) {
      const auto first = std::exchange(next, next + items.lengths[row]);
      return Value(Value::array_t(first, next));
    });
  }
  if (type.id() == arrow::Type::UINT64)
    return NumbersAs<uint64_t>(array, v1::DTYPE_UINT64);
  if (arrow::is_integer(type.id()) || type.id() == arrow::Type::BOOL)
    return NumbersAs<int64_t>(array, v1::DTYPE_INT64);
  if (arrow::is_floating(type.id()))
    return NumbersAs<double>(array, v1::DTYPE_FLOAT64);
  CROUPIER_ASSIGN_OR_RETURN(const ArrayPtr texts, AsText(array));
  if (!IsBytes(type))
    CROUPIER_RETURN_IF_ERROR(FromArrow(texts->ValidateFull()));
  return EachRow(*texts, [&](int64_t row) {
    const std::string_view text =
        static_cast<const arrow::LargeStringArray&>(*texts).GetView(row);
    return IsBytes(type)
               ? Value::binary(std::vector<uint8_t>(text.begin(), text.end()))
               : Value(text);
  });
}

absl::StatusOr<ArrayPtr> AsCbor(const ArrayPtr& array) {
  CROUPIER_ASSIGN_OR_RETURN(const Values values, Decode(array));
  return BuildBytes(*array, [&](int64_t row, std::string& out) {
    Value::to_cbor(values[row], out);
  });
}

absl::StatusOr<ArrayPtr> AsNpy(const ArrayPtr& array, v1::DType dtype) {
  CROUPIER_ASSIGN_OR_RETURN(const Shapes shapes, ShapesOf(array));
  if (shapes.null_inside) return NullInsideList();
  if (shapes.extents.empty())
    return Invalid("it is a single number where an array is due");
  for (const std::vector<int64_t>& extents : shapes.extents) {
    if (std::ranges::count(extents, kVaries) > 0)
      return Invalid("its lists differ in length, and so make no array");
  }
  // NumPy has no bfloat16.
  if (dtype == v1::DTYPE_BFLOAT16) dtype = v1::DTYPE_FLOAT32;
  if (dtype == v1::DTYPE_UNSPECIFIED) dtype = v1::DTYPE_INT64;
  CROUPIER_ASSIGN_OR_RETURN(absl::Cord elements,
                            ElementBytes(shapes.elements, dtype, dtype));
  std::string_view rest = elements.Flatten();
  return BuildBytes(*array, [&](int64_t row, std::string& out) {
    std::vector<int64_t> shape;
    int64_t bytes = DTypeBytes(dtype);
    for (const std::vector<int64_t>& extents : shapes.extents)
      bytes *= shape.emplace_back(std::max<int64_t>(extents[row], 0));
    absl::StrAppend(&out, NpyStart(dtype, shape), rest.substr(0, bytes));
    rest.remove_prefix(bytes);
  });
}

}  // namespace

absl::StatusOr<ArrayPtr> Encode(const ArrayPtr& array, v1::DType dtype,
                                v1::Field::Encoding encoding) {
  if (array->type_id() == arrow::Type::NA || encoding == v1::Field::PLAIN)
    return array;
  if (IsText(*array->type()) && encoding != v1::Field::JSON)
    return Invalid("it is text where a list with bytes in it is due");
  if (IsText(*array->type()) || IsBytes(*array->type())) return array;
  if (encoding == v1::Field::NPY) return AsNpy(array, dtype);
  return encoding == v1::Field::CBOR ? AsCbor(array) : AsText(array);
}

}  // namespace croupier::ingest
