#include "formats/table/hive.h"

#include <arrow/array/array_primitive.h>
#include <arrow/array/concatenate.h>
#include <arrow/array/util.h>
#include <arrow/compute/api_vector.h>
#include <arrow/compute/exec.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <arrow/util/uri.h>

#include <map>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "formats/arrow_status.h"

namespace croupier::ingest {
namespace {

// Returns the COLUMN=VALUE pairs in a file's path. Hive's mark for a null gives
// nullopt.
std::map<std::string, std::optional<std::string>> PartsOf(const File& file) {
  std::map<std::string, std::optional<std::string>> parts;
  std::vector<std::string_view> folders = absl::StrSplit(file.inner, '/');
  folders.pop_back();
  for (std::string_view folder : folders) {
    const size_t equals = folder.find('=');
    if (equals == std::string_view::npos) continue;
    auto& value = parts[arrow::util::UriUnescape(folder.substr(0, equals))];
    if (!folder.ends_with("=__HIVE_DEFAULT_PARTITION__"))
      value = arrow::util::UriUnescape(folder.substr(equals + 1));
  }
  return parts;
}

std::optional<int64_t> PlainInteger(const std::string& text) {
  int64_t number = 0;
  if (absl::SimpleAtoi(text, &number) && absl::StrCat(number) == text)
    return number;
  return std::nullopt;
}

// Returns `own` with `value` in place of each null.
absl::StatusOr<ArrayPtr> FillNulls(const ArrayPtr& own,
                                   const arrow::Scalar& value) {
  CROUPIER_ASSIGN_OR_RETURN(ArrayPtr values,
                            Unwrap(arrow::MakeArrayFromScalar(value, 1)));
  CROUPIER_ASSIGN_OR_RETURN(values, Cast(values, own->type()));
  CROUPIER_ASSIGN_OR_RETURN(values,
                            Unwrap(arrow::Concatenate({values, own}, Pool())));
  std::vector<int64_t> rows(own->length());
  for (int64_t row = 0; row < own->length(); ++row)
    rows[row] = own->IsNull(row) ? 0 : row + 1;
  const arrow::Int64Array indices(own->length(), arrow::Buffer::Wrap(rows));
  arrow::compute::ExecContext context(Pool());
  return Unwrap(arrow::compute::Take(
      *values, indices, arrow::compute::TakeOptions::Defaults(), &context));
}

// Adds a column with one value to the table. The file's own values take
// precedence, except for nulls: one may merely stand for a JSON key or a
// WebDataset ending that other rows have.
absl::Status AddConstant(const std::string& name,
                         const std::shared_ptr<arrow::Scalar>& value,
                         Table& table) {
  const int own = table.schema->GetFieldIndex(name);
  auto field = own < 0 ? nullptr : table.schema->field(own);
  if (!field || field->type()->id() == arrow::Type::NA) {
    field = arrow::field(name, value->type);
    CROUPIER_ASSIGN_OR_RETURN(
        table.schema, Unwrap(own < 0 ? table.schema->AddField(
                                           table.schema->num_fields(), field)
                                     : table.schema->SetField(own, field)));
    table.has_nulls = [name, value,
                       others = table.has_nulls](const Column& column) {
      return column.top == name ? !value->is_valid : others(column);
    };
  }
  table.read = [field, value, others = table.read](
                   const std::set<std::string>& wanted,
                   const RowVisitor& visit) {
    return others(wanted, [&](Rows rows) -> absl::StatusOr<bool> {
      const arrow::RecordBatch& batch = *rows.batch;
      const int at = batch.schema()->GetFieldIndex(field->name());
      if (!wanted.contains(field->name()) ||
          (at >= 0 && batch.column(at)->null_count() == 0))
        return visit(rows);
      ArrayPtr values;
      if (at >= 0 && batch.column(at)->null_count() < batch.num_rows()) {
        CROUPIER_ASSIGN_OR_RETURN(values, FillNulls(batch.column(at), *value));
      } else {
        CROUPIER_ASSIGN_OR_RETURN(values, Unwrap(arrow::MakeArrayFromScalar(
                                              *value, batch.num_rows())));
        CROUPIER_ASSIGN_OR_RETURN(values, Cast(values, field->type()));
      }
      CROUPIER_ASSIGN_OR_RETURN(
          rows.batch,
          Unwrap(at < 0 ? batch.AddColumn(0, field, values)
                        : batch.SetColumn(at, field->WithType(values->type()),
                                          values)));
      return visit(rows);
    });
  };
  return absl::OkStatus();
}

}  // namespace

absl::Status AddFolderColumns(const File& file,
                              const std::set<std::string>& texts,
                              Table& table) {
  for (const auto& [name, value] : PartsOf(file)) {
    const std::optional<int64_t> number =
        value && !texts.contains(name) ? PlainInteger(*value) : std::nullopt;
    CROUPIER_RETURN_IF_ERROR(
        AddConstant(name,
                    number  ? arrow::MakeScalar(*number)
                    : value ? arrow::MakeScalar(*value)
                            : arrow::MakeNullScalar(arrow::null()),
                    table));
  }
  return absl::OkStatus();
}

TableOpener WithFolderColumns(const Settings& settings, TableOpener open) {
  std::set<std::string> texts;
  for (const File& file : settings.files) {
    for (const auto& [name, value] : PartsOf(file)) {
      if (value && !PlainInteger(*value)) texts.insert(name);
    }
  }
  return [&settings, open = std::move(open),
          texts](size_t index) -> absl::StatusOr<Table> {
    CROUPIER_ASSIGN_OR_RETURN(Table table, open(index));
    CROUPIER_RETURN_IF_ERROR(
        AddFolderColumns(settings.files[index], texts, table));
    return table;
  };
}

}  // namespace croupier::ingest
