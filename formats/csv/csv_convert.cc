#include "formats/csv/csv_convert.h"

#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

#include "base/status.h"
#include "base/text.h"
#include "samples/schema.h"

namespace croupier::ingest {
namespace {

template <typename T>
absl::StatusOr<T> ToReal(std::string_view cell, char decimal_mark) {
  const std::optional<Number> number = ParseNumber(cell, decimal_mark);
  if (!number) {
    if (const std::optional<bool> flag = ParseBool(cell)) return *flag ? 1 : 0;
    return Invalid("it must be a number");
  }
  if (std::isfinite(number->real) &&
      std::abs(number->real) > std::numeric_limits<T>::max()) {
    return Invalid("it is too large for a float32");
  }
  return static_cast<T>(number->real);
}

template <typename T>
absl::Status Store(const absl::StatusOr<T>& value, char* out) {
  if (value.ok()) std::memcpy(out, &*value, sizeof(T));
  return value.status();
}

template <typename T>
absl::Status Store(const absl::StatusOr<T>& value,
                   google::protobuf::RepeatedField<T>* out) {
  if (value.ok()) out->Add(*value);
  return value.status();
}

absl::Status StoreElement(v1::DType dtype, std::string_view cell,
                          char decimal_mark, char* out) {
  switch (dtype) {
    case v1::DTYPE_INT64:
      return Store(ParseInteger(cell, decimal_mark), out);
    case v1::DTYPE_FLOAT32:
      return Store(ToReal<float>(cell, decimal_mark), out);
    case v1::DTYPE_FLOAT64:
      return Store(ToReal<double>(cell, decimal_mark), out);
    default:
      *out = ParseBool(cell).value_or(false) ? 1 : 0;
      return absl::OkStatus();
  }
}

}  // namespace

CsvConverter::CsvConverter(const Settings& settings,
                           const std::vector<CsvColumn>& columns,
                           const CsvPlan& plan, const Sink& sink)
    : settings_(settings.columns),
      columns_(columns),
      plan_(plan),
      sink_(sink),
      vocabulary_(settings, !plan.any_word_is_a_label) {}

template <typename Take>
absl::Status CsvConverter::ForEachCell(const CsvRows& rows,
                                       CsvPlan::Source source,
                                       Take take) const {
  for (size_t row = 0; row < rows.numbers.size(); ++row) {
    const std::string_view cell = rows.columns[source.column][row];
    if (const absl::Status status = take(cell, row); !status.ok()) {
      const CellPlace place = {nullptr, rows.numbers[row],
                               columns_[source.column].name, cell};
      return Annotate(status, place.Describe());
    }
  }
  return absl::OkStatus();
}

absl::Status CsvConverter::Write(const CsvRows& rows) {
  v1::Samples samples;
  samples.set_count(std::ssize(rows.numbers));
  CROUPIER_RETURN_IF_ERROR(AddRoles(rows, samples));
  for (int i = 0; i < plan_.schema.fields_size(); ++i) {
    CROUPIER_RETURN_IF_ERROR(AddField(rows, i, *samples.add_fields()));
  }
  CROUPIER_RETURN_IF_ERROR(sink_.name_labels(vocabulary_.TakeNew()));
  return sink_.write(samples);
}

absl::Status CsvConverter::AddRoles(const CsvRows& rows, v1::Samples& samples) {
  auto add = [&](const std::optional<CsvPlan::Source>& source, auto* out,
                 auto parse) {
    if (!source) return absl::OkStatus();
    const char mark = source->decimal_mark;
    return ForEachCell(rows, *source, [&](std::string_view cell, size_t) {
      return Store(parse(cell, mark), out);
    });
  };
  CROUPIER_RETURN_IF_ERROR(
      add(plan_.key, samples.mutable_keys(), ParseInteger));
  CROUPIER_RETURN_IF_ERROR(
      add(plan_.weight, samples.mutable_weights(), ToReal<float>));
  CROUPIER_RETURN_IF_ERROR(add(
      plan_.label, samples.mutable_labels(),
      [this](std::string_view cell, char mark) { return Label(cell, mark); }));
  return add(plan_.timestamp, samples.mutable_timestamps(),
             [this](std::string_view cell, char) {
               return ParseTimestamp(cell, settings_.timestamp_format,
                                     settings_.timestamp_unit);
             });
}

absl::StatusOr<int64_t> CsvConverter::Label(std::string_view cell,
                                            char decimal_mark) {
  if (plan_.schema.labels() == v1::Schema::INTEGER_LABELS) {
    if (const std::optional<bool> flag = ParseBool(cell)) return *flag ? 1 : 0;
    return ParseInteger(cell, decimal_mark);
  }
  return vocabulary_.Number(cell);
}

absl::Status CsvConverter::AddField(const CsvRows& rows, int index,
                                    v1::Column& column) const {
  const v1::Field& field = plan_.schema.fields(index);
  const std::vector<CsvPlan::Source>& sources = plan_.fields[index];
  std::string values;
  auto add_text = [&](std::string_view cell, size_t) {
    values += cell;
    column.add_lengths(cell.size());
    return IsUtf8(cell)
               ? absl::OkStatus()
               : Invalid("it is not UTF-8; save the file as \"CSV UTF-8\"");
  };
  if (IsVariable(field)) {
    CROUPIER_RETURN_IF_ERROR(ForEachCell(rows, sources[0], add_text));
    column.set_values(absl::Cord(std::move(values)));
    return absl::OkStatus();
  }

  const size_t width = DTypeBytes(field.dtype());
  values.resize(rows.numbers.size() * sources.size() * width);
  if (field.nullable()) column.mutable_nulls()->resize(rows.numbers.size());
  for (size_t i = 0; i < sources.size(); ++i) {
    auto add_element = [&](std::string_view cell, size_t row) {
      if (IsMissing(cell)) {
        if (field.nullable()) {
          (*column.mutable_nulls())[row] = 1;
          return absl::OkStatus();
        }
        if (!settings_.nullable) {
          return Invalid(
              "a packed value is missing; --nullable stores it as NaN");
        }
        cell = "nan";
      }
      return StoreElement(field.dtype(), cell, sources[i].decimal_mark,
                          &values[(row * sources.size() + i) * width]);
    };
    CROUPIER_RETURN_IF_ERROR(ForEachCell(rows, sources[i], add_element));
  }
  column.set_values(absl::Cord(std::move(values)));
  return absl::OkStatus();
}

}  // namespace croupier::ingest
