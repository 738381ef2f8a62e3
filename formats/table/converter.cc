#include "formats/table/converter.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>

#include <algorithm>
#include <utility>

#include "base/bytes.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "formats/table/as_text.h"
#include "formats/table/types.h"
#include "formats/table/values.h"
#include "samples/schema.h"

namespace croupier::ingest {
namespace {

// Turns the rows of one table into samples. The constructor's arguments must
// outlive the converter.
class Converter {
 public:
  Converter(const Conversion& conversion, const std::vector<Column>& columns)
      : conversion_(conversion),
        flags_(conversion.settings.columns),
        plan_(conversion.plan),
        columns_(columns),
        vocabulary_(conversion.vocabulary),
        sink_(conversion.sink) {}

  absl::Status Read(const Table& table) {
    if (plan_.schema.labels() == v1::Schema::NAMED_LABELS &&
        plan_.class_names) {
      for (const std::string& name :
           columns_[*plan_.label].hint.label_names()) {
        CROUPIER_ASSIGN_OR_RETURN(classes_.emplace_back(),
                                  vocabulary_.Declare(name));
      }
      CROUPIER_RETURN_IF_ERROR(sink_.name_labels(vocabulary_.TakeNew()));
    }
    std::set<std::string> wanted;
    auto want = [&](std::optional<size_t> column) {
      if (column && !columns_[*column].absent)
        wanted.insert(columns_[*column].top);
    };
    std::ranges::for_each(
        std::array{plan_.key, plan_.label, plan_.timestamp, plan_.weight},
        want);
    std::ranges::for_each(plan_.fields, want);
    std::ranges::for_each(plan_.joined, want);
    return table.read(wanted, [&](const Rows& rows) -> absl::StatusOr<bool> {
      const int64_t at_once = RowsAtOnce(*rows.batch);
      for (int64_t at = 0; at < rows.batch->num_rows(); at += at_once) {
        CROUPIER_RETURN_IF_ERROR(
            Write({rows.batch->Slice(at, at_once),
                   [&](int64_t row) { return rows.place(at + row); }}));
      }
      return true;
    });
  }

 private:
  // A batch is converted in slices, since it may be a program's whole table,
  // and null tensors take no room in a file but their full size in a sample.
  int64_t RowsAtOnce(const arrow::RecordBatch& batch) const {
    const int64_t held = arrow::util::ReferencedBufferSize(batch).ValueOr(0);
    const int64_t row_bytes =
        std::max(FixedSampleBytes(plan_.schema),
                 held / std::max<int64_t>(batch.num_rows(), 1));
    return std::clamp<int64_t>(16 * kMiB / row_bytes, 1, kBatchRows);
  }

  // Applies `convert` to a column. On failure, finds the row at fault and names
  // it in the error.
  template <typename Convert>
  auto Locating(const Rows& rows, size_t index, Convert convert) const
      -> decltype(convert(nullptr)) {
    const Column& column = columns_[index];
    CROUPIER_ASSIGN_OR_RETURN(const ArrayPtr values,
                              ValuesOf(*rows.batch, column));
    auto whole = convert(values);
    for (int64_t row = 0; !whole.ok() && row < values->length(); ++row) {
      const ArrayPtr one = values->Slice(row, 1);
      auto result = convert(one);
      if (result.ok()) continue;
      std::string shown = one->ComputeLogicalNullCount() > 0 ? " is null" : "";
      if (!arrow::is_nested(Bare(one->type())->id()) &&
          !IsBytes(*one->type())) {
        std::ignore = ForEachText(one, [&](std::string_view text) {
          shown = " has " + Quote(text.substr(0, 60));
          return absl::OkStatus();
        });
      }
      return Annotate(std::move(result),
                      absl::StrCat(rows.place(row), ", column ",
                                   Quote(column.name), shown));
    }
    return Annotate(std::move(whole), "column " + Quote(column.name));
  }

  absl::StatusOr<Integers> Labels(const ArrayPtr& values) {
    if (plan_.schema.labels() == v1::Schema::INTEGER_LABELS)
      return ToIntegers(values);
    Integers labels;
    if (conversion_.settings.in_memory && classes_.empty() &&
        values->null_count() < values->length() &&
        !IsText(*Bare(values->type())) && !IsBytes(*Bare(values->type())) &&
        !columns_[plan_.label.value_or(0)].as_text)
      return Invalid("the labels mix text and numbers");
    if (classes_.empty() || !arrow::is_integer(values->type_id())) {
      CROUPIER_RETURN_IF_ERROR(
          ForEachText(values, [&](std::string_view text) -> absl::Status {
            CROUPIER_ASSIGN_OR_RETURN(*labels.Add(), vocabulary_.Number(text));
            return absl::OkStatus();
          }));
      return labels;
    }
    CROUPIER_ASSIGN_OR_RETURN(labels, ToIntegers(values));
    for (int64_t& label : labels) {
      if (label < 0 || label >= std::ssize(classes_))
        return Invalid(
            "the file names only ", classes_.size(),
            " classes; for unlabelled samples, leave out --label-column");
      label = classes_[label];
    }
    return labels;
  }

  // Hugging Face may leave a file where it is, and store its path alone.
  absl::Status CheckEmbedded(const Rows& rows, const Column& column) const {
    Column whole = column;
    whole.path.pop_back();
    CROUPIER_ASSIGN_OR_RETURN(const ArrayPtr files,
                              ValuesOf(*rows.batch, whole));
    CROUPIER_ASSIGN_OR_RETURN(const ArrayPtr bytes,
                              ValuesOf(*rows.batch, column));
    for (int64_t row = 0;
         bytes->null_count() > files->null_count() && row < files->length();
         ++row) {
      if (files->IsNull(row) || !bytes->IsNull(row)) continue;
      return Annotate(
          PathWithoutBytes(),
          absl::StrCat(rows.place(row), ", column ", Quote(column.name)));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<v1::Column> Vectors(const Rows& rows) const {
    const std::vector<size_t>& joined = plan_.joined;
    std::vector<float> vectors(rows.batch->num_rows() * joined.size());
    for (size_t i = 0; i < joined.size(); ++i) {
      CROUPIER_ASSIGN_OR_RETURN(
          const bool rounded,
          Locating(rows, joined[i], [&](const ArrayPtr& values) {
            return AddToVectors(values, flags_, i, joined.size(), vectors);
          }));
      if (rounded && conversion_.rounded.insert(i).second)
        conversion_.settings.note(absl::StrCat(
            "column ", Quote(columns_[joined[i]].name),
            " has whole numbers that the vector's float32 rounds"));
    }
    v1::Column column;
    column.set_values(AsBytes(vectors));
    return column;
  }

  // Converts a column to text that is empty where the column is null.
  absl::StatusOr<v1::Column> Paths(const Rows& rows, size_t index) const {
    v1::Field text = TextField("");
    text.set_nullable(true);
    CROUPIER_ASSIGN_OR_RETURN(
        v1::Column paths, Locating(rows, index, [&](const ArrayPtr& values) {
          return ToColumn(values, text.dtype(), text, conversion_.settings);
        }));
    paths.clear_nulls();
    return paths;
  }

  absl::StatusOr<v1::Column> Field(const Rows& rows, int index) const {
    const std::optional<size_t> column = plan_.fields[index];
    if (!column) return Vectors(rows);
    const v1::Field& field = plan_.schema.fields(index);
    const Column& own = columns_[*column];
    if (own.is_file) CROUPIER_RETURN_IF_ERROR(CheckEmbedded(rows, own));
    // The survey of a stream has seen only its start.
    CROUPIER_ASSIGN_OR_RETURN(const Guess guess, GuessField(own));
    if (!CanHold(field, guess.field))
      return Mismatch(conversion_.settings, rows.place(0), ", column ",
                      Quote(own.name), " has ", ValueName(guess.field),
                      " where ", DescribeType(field), " is due");
    // A file may have no path, whatever the first ones had.
    if (!field.nullable() && field.kind() == v1::Field::TEXT &&
        (own.is_file_path || (own.absent && own.name.ends_with(".path"))))
      return Paths(rows, *column);
    v1::Field both = conversion_.survey[*column].field;
    if (!Widen(conversion_.settings, guess.field, both).ok())
      both = guess.field;
    const bool spelled = field.encoding() == v1::Field::JSON &&
                         guess.field.kind() == v1::Field::TEXT &&
                         guess.field.encoding() == v1::Field::PLAIN;
    return Locating(
        rows, *column,
        [&](const ArrayPtr& values) -> absl::StatusOr<v1::Column> {
          if (spelled && !SpellsJson(values))
            return Mismatch(
                conversion_.settings,
                "the field is json, so a text must spell a list or an object");
          return ToColumn(values, both.dtype(), field, conversion_.settings);
        });
  }

  absl::Status Write(const Rows& rows) {
    v1::Samples samples;
    samples.set_count(rows.batch->num_rows());
    auto add = [&](std::optional<size_t> column, auto* out,
                   auto convert) -> absl::Status {
      if (!column) return absl::OkStatus();
      CROUPIER_ASSIGN_OR_RETURN(*out, Locating(rows, *column, convert));
      return absl::OkStatus();
    };
    CROUPIER_RETURN_IF_ERROR(
        add(plan_.key, samples.mutable_keys(), ToIntegers));
    CROUPIER_RETURN_IF_ERROR(
        add(plan_.weight, samples.mutable_weights(), ToWeights));
    CROUPIER_RETURN_IF_ERROR(
        add(plan_.label, samples.mutable_labels(),
            [&](const ArrayPtr& values) { return Labels(values); }));
    CROUPIER_RETURN_IF_ERROR(add(
        plan_.timestamp, samples.mutable_timestamps(),
        [&](const ArrayPtr& values) { return ToTimestamps(values, flags_); }));
    for (int i = 0; i < plan_.schema.fields_size(); ++i) {
      CROUPIER_ASSIGN_OR_RETURN(*samples.add_fields(), Field(rows, i));
    }
    CROUPIER_RETURN_IF_ERROR(sink_.name_labels(vocabulary_.TakeNew()));
    return sink_.write(samples);
  }

  const Conversion& conversion_;
  const ColumnSettings& flags_;
  const Plan& plan_;
  const std::vector<Column>& columns_;
  Vocabulary& vocabulary_;
  const Sink& sink_;
  // The vocabulary's number for each class that the file names.
  std::vector<int64_t> classes_;
};

}  // namespace

absl::Status ConvertTable(const Table& table, const Conversion& conversion) {
  const std::vector<Surveyed>& survey = conversion.survey;
  CROUPIER_ASSIGN_OR_RETURN(const std::vector<Column> columns,
                            AlignedColumns(table, conversion.settings, survey));
  for (const Column& late : std::span(columns).subspan(survey.size())) {
    if (late.type->id() != arrow::Type::NA &&
        !conversion.settings.columns.keys_only)
      return Conflict("schema mismatch: the column ", Quote(late.name),
                      " was not there when the types were settled");
  }
  return Converter(conversion, columns).Read(table);
}

}  // namespace croupier::ingest
