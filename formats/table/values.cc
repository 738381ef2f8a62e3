#include "formats/table/values.h"

#include <cmath>
#include <string>
#include <utility>

#include "formats/arrow_status.h"
#include "formats/cells.h"
#include "formats/table/as_text.h"
#include "formats/table/encodings.h"
#include "formats/table/lists.h"
#include "formats/table/numbers.h"
#include "formats/table/types.h"
#include "samples/schema.h"

namespace croupier::ingest {
namespace {

absl::Status CheckLength(int64_t length, int64_t row_bytes) {
  if (length <= kMaxSampleBytes / row_bytes) return absl::OkStatus();
  return OverLimit("it is larger than the limit of ",
                   FormatBytes(kMaxSampleBytes), " for a sample");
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
    if (text && !IsUtf8(value))
      return Invalid("it is not UTF-8; save the text as UTF-8");
    column.add_lengths(value.size());
  }
  if (array->length() > 0) add_up_to(array->length());
  column.set_values(values);
  return absl::OkStatus();
}

absl::Status AddTensors(ArrayPtr array, v1::DType own, const v1::Field& field,
                        v1::Column& column) {
  const ArrayPtr samples = array;
  if (field.kind() == v1::Field::ROWS) {
    if (array->type_id() == arrow::Type::NA) {
      column.mutable_lengths()->Resize(static_cast<int>(array->length()), 0);
      return absl::OkStatus();
    }
    CROUPIER_ASSIGN_OR_RETURN(const Items items, ItemsOf(*array));
    for (int64_t length : items.lengths) {
      CROUPIER_RETURN_IF_ERROR(CheckLength(length, RowBytes(field)));
      column.add_lengths(length);
    }
    array = items.values;
    if (array->ComputeLogicalNullCount() > 0) return NullInsideList();
  }
  CROUPIER_ASSIGN_OR_RETURN(
      array, Elements(array, {field.shape().data(),
                              field.shape().data() + field.shape_size()}));
  CROUPIER_ASSIGN_OR_RETURN(absl::Cord values,
                            ElementBytes(array, own, field.dtype()));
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

absl::StatusOr<v1::Column> ToColumn(const ArrayPtr& array, v1::DType own,
                                    const v1::Field& field,
                                    const Settings& settings) {
  CROUPIER_ASSIGN_OR_RETURN(ArrayPtr values, Bare(array));
  v1::Column column;
  if (values->null_count() > 0) {
    if (!field.nullable())
      return Mismatch(
          settings,
          "the field cannot be null; one created with --nullable can");
    std::string& nulls = *column.mutable_nulls();
    for (int64_t row = 0; row < values->length(); ++row)
      nulls += static_cast<char>(values->IsNull(row));
  }
  if (field.dtype() == v1::DTYPE_UNSPECIFIED) {
    CROUPIER_ASSIGN_OR_RETURN(values, Encode(values, own, field.encoding()));
    CROUPIER_RETURN_IF_ERROR(AddStrings(values, field, column));
    return column;
  }
  if (TickNanos(*values->type()) > 0) {
    CROUPIER_ASSIGN_OR_RETURN(
        values, Ticks(values, field.time_unit().empty()
                                  ? settings.columns.timestamp_unit
                                  : field.time_unit()));
  }
  CROUPIER_RETURN_IF_ERROR(AddTensors(values, own, field, column));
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

absl::StatusOr<bool> AddToVectors(const ArrayPtr& array,
                                  const ColumnSettings& settings, size_t index,
                                  size_t width, std::span<float> vectors) {
  CROUPIER_ASSIGN_OR_RETURN(const ArrayPtr bare, Bare(array));
  if (bare->null_count() > 0 && !settings.nullable)
    return Invalid(
        "a value of the vector is missing; --nullable stores it as NaN");
  absl::StatusOr<ArrayPtr> values = Numbers(bare, v1::DTYPE_FLOAT32);
  const bool rounded = !values.ok() && arrow::is_integer(bare->type_id());
  if (rounded) {
    CROUPIER_ASSIGN_OR_RETURN(const ArrayPtr wide, WithoutIntegers(bare));
    values = Numbers(wide, v1::DTYPE_FLOAT32);
  }
  CROUPIER_RETURN_IF_ERROR(values.status());
  for (int64_t row = 0; row < bare->length(); ++row)
    vectors[row * width + index] =
        bare->IsNull(row) ? NAN : Span<float>(*values)[row];
  return rounded;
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
