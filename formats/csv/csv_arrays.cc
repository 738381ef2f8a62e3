#include "formats/csv/csv_arrays.h"

#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>

#include <cmath>
#include <type_traits>
#include <utility>

#include "formats/arrow_status.h"

namespace croupier::ingest {
namespace {

absl::StatusOr<double> ToReal(std::string_view cell, char decimal_mark) {
  if (const std::optional<Number> number = ParseNumber(cell, decimal_mark))
    return number->real;
  if (const std::optional<bool> flag = ParseBool(cell)) return *flag ? 1 : 0;
  return Invalid("it must be a number");
}

// Reads a value of a field of 64-bit integers. A number such as 1e3 is known
// only as a float64, and so is taken only where that has every integer.
template <typename T>
absl::StatusOr<T> ToWhole(std::string_view cell, char decimal_mark) {
  if (const std::optional<Number> number = ParseNumber(cell, decimal_mark)) {
    std::optional<int64_t> integer = number->integer;
    if (!integer && std::abs(number->real) < 0x1p53 &&
        std::trunc(number->real) == number->real)
      integer = static_cast<int64_t>(number->real);
    if (integer && std::in_range<T>(*integer)) return static_cast<T>(*integer);
    if (number->huge && std::in_range<T>(*number->huge))
      return static_cast<T>(*number->huge);
  }
  return Invalid("it does not fit ", std::is_signed_v<T> ? "int64" : "uint64",
                 " exactly");
}

absl::StatusOr<bool> ToBool(std::string_view cell, char /*decimal_mark*/) {
  if (const std::optional<bool> flag = ParseBool(cell)) return *flag;
  return Invalid("it has changed while it was read");
}

template <typename Builder, typename Parse>
absl::StatusOr<ArrayPtr> Parsed(const CsvColumn& column,
                                std::span<const std::string_view> cells,
                                std::span<const int64_t> rows, Parse parse) {
  Builder builder(Pool());
  CROUPIER_RETURN_IF_ERROR(FromArrow(builder.Reserve(std::ssize(cells))));
  for (size_t i = 0; i < cells.size(); ++i) {
    if (IsMissing(cells[i])) {
      builder.UnsafeAppendNull();
      continue;
    }
    const auto value = parse(cells[i], column.decimal_mark);
    if (!value.ok())
      return Annotate(value.status(), CellPlace{nullptr, rows[i],
                                                column.field->name(), cells[i]}
                                          .Describe());
    builder.UnsafeAppend(*value);
  }
  return Unwrap(builder.Finish());
}

}  // namespace

absl::StatusOr<ArrayPtr> ArrayOfCells(const CsvColumn& column,
                                      std::span<const std::string_view> cells,
                                      std::span<const int64_t> rows) {
  switch (column.field->type()->id()) {
    case arrow::Type::NA:
      return std::make_shared<arrow::NullArray>(std::ssize(cells));
    case arrow::Type::BOOL:
      return Parsed<arrow::BooleanBuilder>(column, cells, rows, ToBool);
    case arrow::Type::INT64:
      return Parsed<arrow::Int64Builder>(
          column, cells, rows,
          column.has_role ? ParseInteger : ToWhole<int64_t>);
    case arrow::Type::UINT64:
      return Parsed<arrow::UInt64Builder>(column, cells, rows,
                                          ToWhole<uint64_t>);
    case arrow::Type::DOUBLE:
      return Parsed<arrow::DoubleBuilder>(column, cells, rows, ToReal);
    default:
      arrow::LargeStringBuilder texts(Pool());
      for (const std::string_view cell : cells)
        CROUPIER_RETURN_IF_ERROR(FromArrow(texts.Append(cell)));
      return Unwrap(texts.Finish());
  }
}

}  // namespace croupier::ingest
