#include "formats/table/values.h"

#include <arrow/array/builder_primitive.h>

#include <cmath>
#include <limits>
#include <string>
#include <utility>

#include "absl/time/time.h"
#include "base/bytes.h"
#include "formats/arrow_status.h"
#include "formats/cells.h"
#include "formats/table/as_text.h"
#include "formats/table/lists.h"
#include "formats/table/types.h"
#include "samples/schema.h"

namespace croupier::ingest {
namespace {

absl::Cord Share(const std::shared_ptr<arrow::Buffer>& buffer, int64_t offset,
                 int64_t size) {
  if (size == 0) return {};
  return absl::MakeCordFromExternal(
      std::string_view(*buffer).substr(offset, size), [buffer] {});
}

template <typename T>
std::span<const T> Span(const ArrayPtr& array) {
  return {array->data()->GetValues<T>(1), static_cast<size_t>(array->length())};
}

absl::Status CheckLength(int64_t length, int64_t row_bytes) {
  if (length <= kMaxSampleBytes / row_bytes) return absl::OkStatus();
  return OverLimit("it is larger than the limit of ",
                   FormatBytes(kMaxSampleBytes), " for a sample");
}

absl::StatusOr<ArrayPtr> Ticks(const ArrayPtr& times, std::string_view unit) {
  absl::Duration tick;
  if (!absl::ParseDuration(absl::StrCat("1", unit), &tick))
    return Invalid("the timestamp unit is unknown");
  const int64_t to = absl::ToInt64Nanoseconds(tick);
  const int64_t from = TickNanos(*times->type());
  const bool narrow = times->type()->byte_width() == 4;
  arrow::Int64Builder ticks(Pool());
  CROUPIER_RETURN_IF_ERROR(FromArrow(ticks.Reserve(times->length())));
  for (int64_t i = 0; i < times->length(); ++i) {
    if (times->IsNull(i)) {
      ticks.UnsafeAppendNull();
      continue;
    }
    const int64_t count =
        narrow ? Span<int32_t>(times)[i] : Span<int64_t>(times)[i];
    int64_t value = 0;
    if (from < to ? count % (to / from) != 0
                  : __builtin_mul_overflow(count, from / to, &value))
      return Invalid("it is no whole number of ", unit,
                     " that fits an int64; choose another --timestamp-unit");
    ticks.UnsafeAppend(from < to ? count / (to / from) : value);
  }
  return Unwrap(ticks.Finish());
}

// Casts an array to `dtype` more strictly than Arrow, which would make any
// number a bool, parse text, and round to infinity.
absl::StatusOr<ArrayPtr> Numbers(const ArrayPtr& array, v1::DType dtype) {
  const arrow::Type::type id = array->type_id();
  const auto type = ArrowType(dtype);
  if (array->type()->Equals(type)) return array;
  if (id != arrow::Type::NA &&
      (dtype == v1::DTYPE_BOOL ||
       !(arrow::is_numeric(id) || arrow::is_decimal(id) ||
         id == arrow::Type::BOOL)))
    return Invalid("it is ", array->type()->ToString(), " where ",
                   DTypeName(dtype), " is due");
  if (arrow::is_floating(id) && arrow::is_floating(type->id()) &&
      type->byte_width() < array->type()->byte_width()) {
    CROUPIER_ASSIGN_OR_RETURN(const ArrayPtr wide,
                              Cast(array, arrow::float64()));
    const double most =
        dtype == v1::DTYPE_FLOAT16 ? 65'504 : std::numeric_limits<float>::max();
    for (int64_t i = 0; i < wide->length(); ++i) {
      const double value = Span<double>(wide)[i];
      if (std::isfinite(value) && std::abs(value) > most && wide->IsValid(i))
        return Invalid("it is too large for a ", DTypeName(dtype));
    }
  }
  auto cast = Cast(array, type);
  if (!absl::IsInvalidArgument(cast.status())) return cast;
  return Invalid("it does not fit ", DTypeName(dtype), " exactly");
}

absl::StatusOr<absl::Cord> ElementBytes(ArrayPtr array, v1::DType dtype) {
  CROUPIER_ASSIGN_OR_RETURN(array, Numbers(array, dtype));
  if (dtype == v1::DTYPE_BOOL) {
    CROUPIER_ASSIGN_OR_RETURN(array, Cast(array, arrow::uint8()));
  }
  if (dtype != v1::DTYPE_BFLOAT16) {
    const int64_t width = DTypeBytes(dtype);
    return Share(array->data()->buffers[1], array->offset() * width,
                 array->length() * width);
  }
  std::string halves;
  for (int64_t i = 0; i < array->length(); ++i) {
    const uint32_t bits = Span<uint32_t>(array)[i];
    if (bits % 0x10000 != 0 && array->IsValid(i))
      return Invalid("it does not fit bfloat16 exactly");
    AppendValue(static_cast<uint16_t>(bits >> 16), halves);
  }
  return absl::Cord(std::move(halves));
}

absl::Status AddStrings(ArrayPtr array, const v1::Field& field,
                        v1::Column& column) {
  const bool text = field.kind() == v1::Field::TEXT;
  if (array->type_id() == arrow::Type::FIXED_SIZE_BINARY &&
      array->null_count() == 0 && !text) {
    const int64_t width = array->type()->byte_width();
    column.mutable_lengths()->Resize(static_cast<int>(array->length()), width);
    column.set_values(Share(array->data()->buffers[1], array->offset() * width,
                            array->length() * width));
    return CheckLength(width, 1);
  }
  if (!text && !IsBytes(*array->type()) && !IsText(*array->type()) &&
      array->type_id() != arrow::Type::NA)
    return Invalid("it is ", array->type()->ToString(), " where bytes are due");
  CROUPIER_ASSIGN_OR_RETURN(array, AsText(array));
  const auto& strings = static_cast<const arrow::LargeStringArray&>(*array);
  absl::Cord values;
  int64_t from = array->length() > 0 ? strings.value_offset(0) : 0;
  auto add_up_to = [&](int64_t row) {
    values.Append(
        Share(strings.value_data(), from, strings.value_offset(row) - from));
  };
  for (int64_t row = 0; row < strings.length(); ++row) {
    const std::string_view value =
        strings.IsNull(row) ? "" : strings.GetView(row);
    // Arrow allows bytes under a null.
    if (std::ssize(value) != strings.value_length(row)) {
      add_up_to(row);
      from = strings.value_offset(row + 1);
    }
    CROUPIER_RETURN_IF_ERROR(CheckLength(std::ssize(value), 1));
    if (text && !IsUtf8(value)) return Invalid("it is not UTF-8");
    column.add_lengths(value.size());
  }
  if (array->length() > 0) add_up_to(array->length());
  column.set_values(values);
  return absl::OkStatus();
}

absl::Status AddTensors(ArrayPtr array, const v1::Field& field,
                        v1::Column& column) {
  const ArrayPtr samples = array;
  if (field.kind() == v1::Field::ROWS) {
    if (array->type_id() == arrow::Type::NA) {
      column.mutable_lengths()->Resize(static_cast<int>(array->length()), 0);
      return absl::OkStatus();
    }
    CROUPIER_ASSIGN_OR_RETURN(array, Bare(array));
    CROUPIER_ASSIGN_OR_RETURN(const Items items, ItemsOf(*array));
    for (int64_t length : items.lengths) {
      CROUPIER_RETURN_IF_ERROR(CheckLength(length, RowBytes(field)));
      column.add_lengths(length);
    }
    array = items.values;
    if (array->ComputeLogicalNullCount() > 0)
      return Invalid(
          "it has a null inside a list; --text-column keeps such lists as "
          "JSON");
  }
  CROUPIER_ASSIGN_OR_RETURN(
      array, Elements(array, {field.shape().data(),
                              field.shape().data() + field.shape_size()}));
  CROUPIER_ASSIGN_OR_RETURN(absl::Cord values,
                            ElementBytes(array, field.dtype()));
  if (IsVariable(field) || field.shape().empty() ||
      samples->null_count() == 0) {
    column.set_values(values);
    return absl::OkStatus();
  }
  // A null tensor has no elements in `values`, but a column stores it as zeros.
  const size_t size = RowBytes(field);
  const absl::Cord zeros(std::string(size, '\0'));
  absl::Cord spread;
  for (int64_t row = 0; row < samples->length(); ++row) {
    spread.Append(samples->IsNull(row) ? zeros : values.Subcord(0, size));
    if (!samples->IsNull(row)) values.RemovePrefix(size);
  }
  column.set_values(spread);
  return absl::OkStatus();
}

absl::StatusOr<ArrayPtr> Present(const ArrayPtr& array) {
  if (array->ComputeLogicalNullCount() == 0) return Bare(array);
  return Invalid("a key, label, timestamp or weight cannot be missing");
}

// Converts integers to float64 with rounding, which is acceptable for weights
// and features.
absl::StatusOr<ArrayPtr> WithoutIntegers(const ArrayPtr& array) {
  CROUPIER_ASSIGN_OR_RETURN(const ArrayPtr bare, Bare(array));
  return arrow::is_integer(bare->type_id())
             ? Cast(bare, arrow::float64(), /*round=*/true)
             : bare;
}

template <typename T, typename Parse>
absl::StatusOr<google::protobuf::RepeatedField<T>> ToRole(ArrayPtr array,
                                                          v1::DType dtype,
                                                          Parse parse) {
  google::protobuf::RepeatedField<T> values;
  CROUPIER_ASSIGN_OR_RETURN(array, Present(array));
  if (IsText(*array->type())) {
    CROUPIER_RETURN_IF_ERROR(
        ForEachText(array, [&](std::string_view text) -> absl::Status {
          CROUPIER_ASSIGN_OR_RETURN(*values.Add(), parse(text));
          return absl::OkStatus();
        }));
    return values;
  }
  CROUPIER_ASSIGN_OR_RETURN(array, Numbers(array, dtype));
  values.Add(Span<T>(array).data(), Span<T>(array).data() + array->length());
  return values;
}

}  // namespace

absl::StatusOr<v1::Column> ToColumn(const ArrayPtr& array,
                                    const v1::Field& field,
                                    const ColumnSettings& settings) {
  ArrayPtr values = array;
  if (TensorShape(*array->type()) == nullptr) {
    CROUPIER_ASSIGN_OR_RETURN(values, Bare(array));
  }
  v1::Column column;
  if (values->null_count() > 0) {
    if (!field.nullable())
      return Conflict(
          "schema mismatch: the dataset's field cannot be null; one created "
          "with --nullable can");
    std::string& nulls = *column.mutable_nulls();
    for (int64_t row = 0; row < values->length(); ++row)
      nulls += static_cast<char>(values->IsNull(row));
  }
  if (field.dtype() == v1::DTYPE_UNSPECIFIED) {
    CROUPIER_RETURN_IF_ERROR(AddStrings(values, field, column));
    return column;
  }
  if (TickNanos(*values->type()) > 0) {
    CROUPIER_ASSIGN_OR_RETURN(values, Ticks(values, settings.timestamp_unit));
  }
  CROUPIER_RETURN_IF_ERROR(AddTensors(values, field, column));
  return column;
}

absl::StatusOr<Integers> ToIntegers(const ArrayPtr& array) {
  // A float past 2^53, or past 2^24 in a narrower type, may have been rounded
  // from another integer.
  if (arrow::is_floating(Bare(array->type())->id())) {
    const double exact =
        Bare(array->type())->id() == arrow::Type::DOUBLE ? 0x1p53 : 0x1p24;
    CROUPIER_ASSIGN_OR_RETURN(const ArrayPtr wide,
                              Cast(array, arrow::float64()));
    for (double value : Span<double>(wide)) {
      if (wide->null_count() == 0 && std::abs(value) > exact)
        return Invalid(
            "a float of this size has lost digits: write the column as "
            "integers");
    }
  }
  return ToRole<int64_t>(array, v1::DTYPE_INT64, [](std::string_view text) {
    return ParseInteger(text, '.');
  });
}

absl::StatusOr<Integers> ToTimestamps(const ArrayPtr& array,
                                      const ColumnSettings& settings) {
  CROUPIER_ASSIGN_OR_RETURN(ArrayPtr values, Present(array));
  if (TickNanos(*values->type()) > 0) {
    CROUPIER_ASSIGN_OR_RETURN(values, Ticks(values, settings.timestamp_unit));
  } else if (!settings.timestamp_format.empty()) {
    CROUPIER_ASSIGN_OR_RETURN(values, AsText(values));
  }
  return ToRole<int64_t>(values, v1::DTYPE_INT64, [&](std::string_view text) {
    return ParseTimestamp(text, settings.timestamp_format,
                          settings.timestamp_unit);
  });
}

absl::StatusOr<google::protobuf::RepeatedField<float>> ToWeights(
    const ArrayPtr& array) {
  CROUPIER_ASSIGN_OR_RETURN(const ArrayPtr values, WithoutIntegers(array));
  auto weights = ToRole<float>(
      values, v1::DTYPE_FLOAT32,
      [](std::string_view text) -> absl::StatusOr<float> {
        return static_cast<float>(
            ParseNumber(text, '.').value_or(Number{.real = NAN}).real);
      });
  CROUPIER_RETURN_IF_ERROR(weights.status());
  for (float weight : *weights) {
    if (!std::isfinite(weight) || weight < 0)
      return Invalid("a weight must be a finite number that is not negative");
  }
  return weights;
}

absl::Status Pack(const ArrayPtr& array, const ColumnSettings& settings,
                  size_t index, size_t width, std::span<float> vectors) {
  CROUPIER_ASSIGN_OR_RETURN(ArrayPtr values, WithoutIntegers(array));
  if (values->null_count() > 0 && !settings.nullable)
    return Invalid("a packed value is missing; --nullable stores it as NaN");
  CROUPIER_ASSIGN_OR_RETURN(values, Numbers(values, v1::DTYPE_FLOAT32));
  for (int64_t row = 0; row < values->length(); ++row)
    vectors[row * width + index] =
        values->IsNull(row) ? NAN : Span<float>(values)[row];
  return absl::OkStatus();
}

absl::Status ForEachText(
    const ArrayPtr& array,
    absl::FunctionRef<absl::Status(std::string_view)> take) {
  CROUPIER_ASSIGN_OR_RETURN(ArrayPtr texts, Present(array));
  CROUPIER_ASSIGN_OR_RETURN(texts, AsText(texts));
  for (int64_t row = 0; row < texts->length(); ++row)
    CROUPIER_RETURN_IF_ERROR(
        take(static_cast<const arrow::LargeStringArray&>(*texts).GetView(row)));
  return absl::OkStatus();
}

}  // namespace croupier::ingest
