#include "formats/table/types.h"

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

// Adds an extent to `field` for each level of lists, and returns the type of
// the innermost items.
std::shared_ptr<arrow::DataType> Unnest(std::shared_ptr<arrow::DataType> type,
                                        v1::Field& field) {
  for (type = Bare(type); IsList(*type); type = Bare(type->field(0)->type())) {
    field.add_shape(
        type->id() == arrow::Type::FIXED_SIZE_LIST
            ? static_cast<const arrow::FixedSizeListType&>(*type).list_size()
            : kUnseen);
  }
  return type;
}

// Guesses at a column of lists or maps that hold more than numbers.
Guess GuessNested(const Column& column) {
  const bool dates = Contains(column.type, [](const arrow::DataType& type) {
    return TickNanos(type) > 0;
  });
  return {EncodedField(column.name, Contains(column.type, IsBytes)
                                        ? v1::Field::CBOR
                                        : v1::Field::JSON),
          dates ? "has dates or times inside it, which become text" : ""};
}

// Returns whether a guess is of lists that have all been empty, which tell
// neither their depth nor their items' type.
bool IsOpenList(const v1::Field& guess) {
  return guess.kind() == v1::Field::TENSOR &&
         guess.dtype() == v1::DTYPE_UNSPECIFIED;
}

bool IsNested(const v1::Field& guess) {
  return guess.encoding() == v1::Field::JSON ||
         guess.encoding() == v1::Field::CBOR;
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

bool IsFloat(v1::DType dtype) {
  return arrow::is_floating(ArrowType(dtype)->id());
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

bool Contains(const std::shared_ptr<arrow::DataType>& type,
              bool (*wanted)(const arrow::DataType&)) {
  const auto bare = Bare(type);
  return wanted(*bare) ||
         std::ranges::any_of(bare->fields(), [wanted](const auto& field) {
           return Contains(field->type(), wanted);
         });
}

absl::StatusOr<Guess> GuessField(const Column& column) {
  const std::string& name = column.name;
  const auto type = Bare(column.type);
  const v1::Field& hint = column.hint.field();
  if (column.as_tensor && IsText(*type))
    return Invalid(
        "--tensor-column needs equally long lists of numbers, with no null in "
        "them");
  if (column.as_text) return Guess{TextField(name)};
  if (IsText(*type) || IsBytes(*type)) {
    v1::Field field = IsText(*type) ? TextField(name) : BytesField(name);
    if (field.kind() == hint.kind()) field.set_encoding(hint.encoding());
    return Guess{field};
  }
  if (TickNanos(*type) > 0) return Guess{TensorField(name, v1::DTYPE_INT64)};
  if (arrow::is_decimal(type->id())) {
    return Guess{TensorField(name, v1::DTYPE_FLOAT64),
                 "has its decimals rounded to float64; --text-column keeps "
                 "their digits"};
  }
  v1::Field field = TensorField(name, v1::DTYPE_UNSPECIFIED);
  if (type->id() == arrow::Type::NA) field.clear_kind();
  const auto element = Unnest(type, field);
  field.set_dtype(DTypeOf(*element));
  if (field.dtype() == v1::DTYPE_FLOAT32 && hint.dtype() == v1::DTYPE_BFLOAT16)
    field.set_dtype(hint.dtype());
  if (field.dtype() == v1::DTYPE_UNSPECIFIED &&
      element->id() != arrow::Type::NA) {
    if (arrow::is_nested(type->id())) return GuessNested(column);
    return Invalid("no field can hold Arrow's ", type->ToString(),
                   "; --drop-column leaves it out");
  }
  if (column.as_tensor && field.shape().empty() &&
      type->id() != arrow::Type::NA)
    return Invalid("--tensor-column needs lists, and it is ", type->ToString());
  if (!field.shape().empty() && field.shape(0) == kUnseen && !column.as_tensor)
    field.set_shape(0, kVaries);
  return Guess{field};
}

absl::Status Widen(const Settings& settings, const v1::Field& other,
                   v1::Field& field) {
  if (other.kind() == v1::Field::KIND_UNSPECIFIED ||
      (IsOpenList(other) && IsNested(field)) ||
      (other.encoding() == v1::Field::JSON && IsNested(field)))
    return absl::OkStatus();
  if (field.kind() == v1::Field::KIND_UNSPECIFIED ||
      ((IsOpenList(field) || IsNested(field)) && IsNested(other))) {
    v1::Field wider = other;
    wider.set_name(field.name());
    wider.set_nullable(field.nullable());
    field = wider;
    return absl::OkStatus();
  }
  const v1::Field before = field;
  const bool open = IsOpenList(field) || IsOpenList(other);
  bool fits =
      field.kind() == other.kind() &&
      (field.encoding() == other.encoding() || !settings.in_memory) &&
      field.shape().empty() == other.shape().empty() &&
      (open || field.shape_size() == other.shape_size()) &&
      (open || settings.in_memory ||
       (field.dtype() == v1::DTYPE_BOOL) == (other.dtype() == v1::DTYPE_BOOL));
  for (int i = 0; fits && i < other.shape_size(); ++i) {
    if (i == field.shape_size()) field.add_shape(kUnseen);
    // Files whose types state different shapes are seldom meant to go together.
    fits = settings.in_memory || field.shape(i) < 0 || other.shape(i) < 0 ||
           field.shape(i) == other.shape(i);
    field.set_shape(i, JoinExtents(field.shape(i), other.shape(i)));
  }
  if (!fits) {
    auto describe = [](const v1::Field& guess) {
      v1::Field shown = Settled(guess);
      shown.clear_nullable();
      return DescribeType(shown);
    };
    return Mismatch(
        settings, "it is ", describe(other), ", but ", describe(before),
        settings.in_memory ? " in earlier rows" : " in an earlier file");
  }
  // An export from an earlier release has its JSON as plain text.
  if (field.encoding() != other.encoding()) field.clear_encoding();
  if (open) {
    field.set_dtype(std::max(field.dtype(), other.dtype()));
  } else if (field.dtype() != other.dtype()) {
    field.set_dtype(IsFloat(field.dtype()) || IsFloat(other.dtype())
                        ? v1::DTYPE_FLOAT64
                        : v1::DTYPE_INT64);
  }
  return absl::OkStatus();
}

bool HasElements(const v1::Field& field) {
  return field.kind() == v1::Field::TENSOR || field.kind() == v1::Field::ROWS;
}

bool CanHold(const v1::Field& given, const v1::Field& guess) {
  if (guess.kind() == v1::Field::KIND_UNSPECIFIED) return true;
  if (HasElements(guess) && HasElements(given)) return true;
  if (HasElements(guess) && given.encoding() != v1::Field::PLAIN)
    return !guess.shape().empty() || given.encoding() == v1::Field::NPY;
  // Earlier releases stored lists that make no tensor as plain text.
  if (HasElements(guess))
    return given.kind() == v1::Field::TEXT &&
           (guess.shape_size() > 1 || guess.dtype() == v1::DTYPE_UNSPECIFIED);
  if (given.encoding() == v1::Field::PLAIN) return guess.kind() == given.kind();
  // A table that has been through pandas or CSV has its JSON as plain text.
  if (given.encoding() == v1::Field::JSON && guess.kind() == v1::Field::TEXT)
    return true;
  return guess.encoding() == given.encoding() ||
         (guess.encoding() == v1::Field::JSON &&
          given.encoding() == v1::Field::CBOR);
}

v1::Field Settled(v1::Field guess) {
  if (guess.kind() == v1::Field::KIND_UNSPECIFIED) {
    guess.set_kind(v1::Field::TENSOR);
    guess.set_dtype(v1::DTYPE_FLOAT64);
  }
  if (IsOpenList(guess)) guess.set_dtype(v1::DTYPE_INT64);
  auto& shape = *guess.mutable_shape();
  std::ranges::replace(shape, kUnseen, 1);
  auto varies = [](int64_t extent) { return extent < 1; };
  if (!shape.empty() && std::any_of(shape.begin() + 1, shape.end(), varies)) {
    v1::Field arrays = EncodedField(guess.name(), v1::Field::NPY);
    arrays.set_nullable(guess.nullable());
    return arrays;
  }
  if (!shape.empty() && varies(shape[0])) {
    guess.set_kind(v1::Field::ROWS);
    shape.erase(shape.begin());
  }
  return guess;
}

}  // namespace croupier::ingest
