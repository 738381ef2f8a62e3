#include "formats/table/tables.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <utility>

#include "base/bytes.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "formats/files/input_file.h"
#include "formats/table/hive.h"
#include "formats/table/plan.h"
#include "formats/table/types.h"
#include "formats/table/values.h"
#include "formats/vocabulary.h"
#include "samples/schema.h"

namespace croupier::ingest {
namespace {

// Turns the rows of one file into samples. The constructor's arguments must
// outlive the converter.
class Converter {
 public:
  Converter(const ColumnSettings& flags, const Plan& plan,
            const std::vector<Column>& columns, Vocabulary& vocabulary,
            const Sink& sink)
      : flags_(flags),
        plan_(plan),
        columns_(columns),
        vocabulary_(vocabulary),
        sink_(sink) {}

  absl::Status Read(const Table& table, const Report& report) {
    if (plan_.schema.labels() == v1::Schema::NAMED_LABELS) {
      for (const std::string& name :
           columns_[*plan_.label].hint.label_names()) {
        CROUPIER_ASSIGN_OR_RETURN(classes_.emplace_back(),
                                  vocabulary_.Declare(name));
      }
      CROUPIER_RETURN_IF_ERROR(sink_.name_labels(vocabulary_.TakeNew()));
    }
    std::set<std::string> wanted;
    auto want = [&](std::optional<size_t> column) {
      if (column) wanted.insert(columns_[*column].top);
    };
    std::ranges::for_each(
        std::array{plan_.key, plan_.label, plan_.timestamp, plan_.weight},
        want);
    std::ranges::for_each(plan_.fields, want);
    std::ranges::for_each(plan_.packed, want);
    // Convert a batch in slices, since null tensors take no room in a file but
    // their full size in a sample.
    const int64_t at_once = std::clamp<int64_t>(
        16 * kMiB / FixedSampleBytes(plan_.schema), 1, kBatchRows);
    return table.read(wanted, [&](const Rows& rows) -> absl::StatusOr<bool> {
      report(rows.done);
      for (int64_t at = 0; at < rows.batch->num_rows(); at += at_once) {
        CROUPIER_RETURN_IF_ERROR(
            Write({rows.batch->Slice(at, at_once),
                   [&](int64_t row) { return rows.place(at + row); }}));
      }
      return true;
    });
  }

 private:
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
      return Invalid(rows.place(row), ", column ", Quote(column.name),
                     " has a file's path and not its bytes: save the dataset "
                     "with save_to_disk, which embeds them, or keep the paths "
                     "with --text-column");
    }
    return absl::OkStatus();
  }

  absl::StatusOr<v1::Column> Packed(const Rows& rows) const {
    std::vector<float> vectors(rows.batch->num_rows() * plan_.packed.size());
    for (size_t i = 0; i < plan_.packed.size(); ++i) {
      CROUPIER_RETURN_IF_ERROR(
          Locating(rows, plan_.packed[i], [&](const ArrayPtr& values) {
            return Pack(values, flags_, i, plan_.packed.size(), vectors);
          }));
    }
    v1::Column column;
    column.set_values(AsBytes(vectors));
    return column;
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
      const std::optional<size_t> column = plan_.fields[i];
      if (!column) {
        CROUPIER_ASSIGN_OR_RETURN(*samples.add_fields(), Packed(rows));
        continue;
      }
      if (columns_[*column].is_file)
        CROUPIER_RETURN_IF_ERROR(CheckEmbedded(rows, columns_[*column]));
      CROUPIER_RETURN_IF_ERROR(
          add(column, samples.add_fields(), [&](const ArrayPtr& values) {
            return ToColumn(values, plan_.schema.fields(i), flags_);
          }));
    }
    CROUPIER_RETURN_IF_ERROR(sink_.name_labels(vocabulary_.TakeNew()));
    return sink_.write(samples);
  }

  const ColumnSettings& flags_;
  const Plan& plan_;
  const std::vector<Column>& columns_;
  Vocabulary& vocabulary_;
  const Sink& sink_;
  // The vocabulary's number for each class that the file names.
  std::vector<int64_t> classes_;
};

}  // namespace

absl::StatusOr<Input> OpenTables(const Settings& settings,
                                 const TableOpener& open) {
  const TableOpener whole = WithFolderColumns(settings, open);
  CROUPIER_ASSIGN_OR_RETURN(const std::vector<Surveyed> survey,
                            Survey(settings, whole));
  CROUPIER_ASSIGN_OR_RETURN(const Plan plan, MakePlan(settings, survey));
  CROUPIER_RETURN_IF_ERROR(CheckSchema(plan.schema));
  auto read = [&settings, whole, survey, plan](const Sink& sink) {
    Vocabulary vocabulary(settings,
                          plan.label && !survey[*plan.label].column.as_text);
    return ForEachFile(
        settings, "ingesting",
        [&](size_t index, const Report& report) -> absl::Status {
          CROUPIER_ASSIGN_OR_RETURN(const Table table, whole(index));
          CROUPIER_ASSIGN_OR_RETURN(const auto columns,
                                    AlignedColumns(table, settings, survey));
          return Converter(settings.columns, plan, columns, vocabulary, sink)
              .Read(table, report);
        });
  };
  return Input{plan.schema, std::move(read), plan.partition_rule};
}

}  // namespace croupier::ingest
