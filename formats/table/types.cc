#include "formats/table/types.h"

#include <arrow/extension/fixed_shape_tensor.h>
#include <arrow/type.h>

#include <algorithm>
#include <array>

#include "base/status.h"
#include "base/text.h"
#include "formats/table/lists.h"
#include "samples/schema.h"

namespace croupier::ingest {
namespace {

v1::DType DTypeOf(const arrow::DataType& type) {
  // Search downwards, so that float32 is found before bfloat16.
  for (int dtype = v1::DType_MAX; dtype > 0; --dtype) {
    if (ArrowType(static_cast<v1::DType>(dtype))->id() == type.id())
      return static_cast<v1::DType>(dtype);
  }
  return v1::DTYPE_UNSPECIFIED;
}

bool IsFloat(v1::DType dtype) {
  return arrow::is_floating(ArrowType(dtype)->id());
}

// Adds an extent to `field` for each level of lists, and returns the type of
// the innermost items.
absl::StatusOr<const arrow::DataType*> Unnest(
    std::shared_ptr<arrow::DataType> type, v1::Field& field) {
  for (; IsList(*Bare(type)); type = Bare(type)->field(0)->type()) {
    if (const std::vector<int64_t>* shape = TensorShape(*type)) {
      if (!std::ranges::is_sorted(
              static_cast<const arrow::extension::FixedShapeTensorType&>(*type)
                  .permutation()))
        return Invalid("its tensors are transposed: write them row-major");
      field.mutable_shape()->Add(shape->begin(), shape->end());
    } else if (Bare(type)->id() == arrow::Type::FIXED_SIZE_LIST) {
      field.add_shape(static_cast<const arrow::FixedSizeListType&>(*Bare(type))
                          .list_size());
    } else {
      field.add_shape(0);
    }
  }
  return Bare(type).get();
}

}  // namespace

std::shared_ptr<arrow::DataType> ArrowType(v1::DType dtype) {
  return std::array{arrow::null(),    arrow::boolean(), arrow::int8(),
                    arrow::uint8(),   arrow::int16(),   arrow::uint16(),
                    arrow::int32(),   arrow::uint32(),  arrow::int64(),
                    arrow::uint64(),  arrow::float16(), arrow::float32(),
                    arrow::float32(), arrow::float64()}
      .at(dtype);
}

bool IsText(const arrow::DataType& type) {
  return arrow::is_string(type.id()) || type.id() == arrow::Type::STRING_VIEW;
}

bool IsBytes(const arrow::DataType& type) {
  return arrow::is_binary(type.id()) || type.id() == arrow::Type::BINARY_VIEW ||
         type.id() == arrow::Type::FIXED_SIZE_BINARY;
}

int64_t TickNanos(const arrow::DataType& type) {
  constexpr std::array<int64_t, 4> kOfUnit = {1'000'000'000, 1'000'000, 1000,
                                              1};
  switch (type.id()) {
    case arrow::Type::DATE32:
      return 86'400 * kOfUnit[arrow::TimeUnit::SECOND];
    case arrow::Type::DATE64:
      return kOfUnit[arrow::TimeUnit::MILLI];
    case arrow::Type::TIMESTAMP:
      return kOfUnit[static_cast<const arrow::TimestampType&>(type).unit()];
    case arrow::Type::DURATION:
      return kOfUnit[static_cast<const arrow::DurationType&>(type).unit()];
    case arrow::Type::TIME32:
    case arrow::Type::TIME64:
      return kOfUnit[static_cast<const arrow::TimeType&>(type).unit()];
    default:
      return 0;
  }
}

absl::StatusOr<Guess> GuessField(const Column& column,
                                 const ColumnSettings& settings) {
  const std::string& name = column.name;
  const arrow::DataType& type = *Bare(column.type);
  if (column.as_tensor && IsText(type))
    return Invalid(
        "--tensor-column needs equally long lists of numbers, with no null in "
        "them");
  if (column.as_text || IsText(type)) return Guess{TextField(name)};
  if (IsBytes(type)) return Guess{BytesField(name)};
  if (TickNanos(type) > 0) {
    return Guess{TensorField(name, v1::DTYPE_INT64),
                 absl::StrCat("counts time in ", settings.timestamp_unit,
                              ", the --timestamp-unit")};
  }
  if (arrow::is_decimal(type.id())) {
    return Guess{TensorField(name, v1::DTYPE_FLOAT64),
                 "has its decimals rounded to float64; --text-column keeps "
                 "their digits"};
  }
  v1::Field field = TensorField(name, v1::DTYPE_UNSPECIFIED);
  if (type.id() == arrow::Type::NA) field.clear_kind();
  CROUPIER_ASSIGN_OR_RETURN(const arrow::DataType* element,
                            Unnest(column.type, field));
  field.set_dtype(DTypeOf(*element));
  if (field.dtype() == v1::DTYPE_UNSPECIFIED &&
      element->id() != arrow::Type::NA)
    return Guess{TextField(name),
                 "holds more than numbers, and is stored as JSON text"};
  if (column.as_tensor && field.shape().empty() && type.id() != arrow::Type::NA)
    return Invalid("--tensor-column needs lists, and it is ", type.ToString());
  if (!field.shape().empty() && field.shape(0) == 0 && !column.as_tensor) {
    field.set_kind(v1::Field::ROWS);
    field.set_shape(0, 1);
  }
  return Guess{field};
}

absl::Status Widen(const v1::Field& other, v1::Field& field) {
  const bool nullable = field.nullable() || other.nullable();
  if (field.kind() == v1::Field::KIND_UNSPECIFIED) {
    const std::string name = field.name();
    field = other;
    field.set_name(name);
  }
  field.set_nullable(nullable);
  if (other.kind() == v1::Field::KIND_UNSPECIFIED) return absl::OkStatus();
  // Empty lists tell neither their depth nor their dtype.
  const bool open = field.dtype() == v1::DTYPE_UNSPECIFIED ||
                    other.dtype() == v1::DTYPE_UNSPECIFIED;
  bool fits = field.kind() == other.kind() &&
              (open || (field.shape_size() == other.shape_size() &&
                        (field.dtype() == v1::DTYPE_BOOL) ==
                            (other.dtype() == v1::DTYPE_BOOL)));
  for (int i = 0; fits && i < other.shape_size(); ++i) {
    if (i == field.shape_size()) field.add_shape(0);
    if (field.shape(i) == 0) field.set_shape(i, other.shape(i));
    fits = other.shape(i) == 0 || other.shape(i) == field.shape(i);
  }
  if (!fits) {
    auto describe = [](v1::Field shown) {
      if (shown.kind() == v1::Field::ROWS)
        shown.mutable_shape()->erase(shown.shape().begin());
      shown.clear_nullable();
      return DescribeType(shown);
    };
    return Conflict("schema mismatch: it is ", describe(other), ", but ",
                    describe(field), " in an earlier file");
  }
  if (open) {
    field.set_dtype(std::max(field.dtype(), other.dtype()));
  } else if (field.dtype() != other.dtype()) {
    field.set_dtype(IsFloat(field.dtype()) || IsFloat(other.dtype())
                        ? v1::DTYPE_FLOAT64
                        : v1::DTYPE_INT64);
  }
  return absl::OkStatus();
}

}  // namespace croupier::ingest
