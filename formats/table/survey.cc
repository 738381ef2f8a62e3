#include "formats/table/survey.h"

#include <arrow/record_batch.h>

#include <algorithm>
#include <utility>

#include "base/status.h"
#include "base/text.h"
#include "formats/column_names.h"
#include "formats/files/input_file.h"
#include "formats/table/lists.h"
#include "formats/table/types.h"

namespace croupier::ingest {
namespace {

absl::Status CheckFlags(const Settings& settings, const arrow::Schema& schema) {
  const ColumnSettings& flags = settings.columns;
  // With no flags, every struct is taken apart.
  CROUPIER_ASSIGN_OR_RETURN(const std::vector<Column> all,
                            ColumnsOf(schema, {}));
  std::vector<std::string> names(all.size());
  std::ranges::transform(all, names.begin(), &Column::name);
  if (const std::string index = UnstoredIndex(schema); !index.empty())
    settings.note(absl::StrCat("pandas has stored the index ", Quote(index),
                               " as a range, which is no column: write the "
                               "file with index=True to keep it"));
  for (const auto& [flag, list] :
       {std::pair{"--drop-column", &flags.drop_columns},
        {"--text-column", &flags.text_columns},
        {"--tensor-column", &flags.tensor_columns}}) {
    for (const std::string& given : *list) {
      const std::string start = ColumnName(given) + ".";
      // A struct's name stands for its parts. A dot in a column's own name does
      // not make the column part of a struct.
      if (std::ranges::none_of(all, [&](const Column& column) {
            const std::string name = ColumnName(column.name) + ".";
            return name == start ||
                   (name.starts_with(start) && list != &flags.tensor_columns &&
                    start.starts_with(ColumnName(column.top) + "."));
          }))
        return NoSuchColumn(settings, flag, given, names);
    }
  }
  return absl::OkStatus();
}

bool LacksExtents(const v1::Field& field) {
  return std::ranges::count(field.shape(), 0) > 0;
}

struct Doubt {
  const Column& column;
  v1::Field& field;
  bool nulls;

  bool open() const {
    return (nulls && !field.nullable()) || LacksExtents(field);
  }
};

absl::Status Scan(const Table& table, std::vector<Doubt> doubts,
                  const Report& report) {
  std::set<std::string> wanted;
  for (const Doubt& doubt : doubts) wanted.insert(doubt.column.top);
  return table.read(wanted, [&](const Rows& rows) -> absl::StatusOr<bool> {
    report(rows.done);
    for (Doubt& doubt : doubts) {
      CROUPIER_ASSIGN_OR_RETURN(const ArrayPtr values,
                                ValuesOf(*rows.batch, doubt.column));
      if (values->ComputeLogicalNullCount() > 0) doubt.field.set_nullable(true);
      auto& shape = *doubt.field.mutable_shape();
      if (LacksExtents(doubt.field))
        CROUPIER_RETURN_IF_ERROR(FindShape(
            values,
            {shape.mutable_data(), shape.mutable_data() + shape.size()}));
    }
    return std::ranges::any_of(doubts, &Doubt::open);
  });
}

absl::Status Add(const Settings& settings, const Table& table,
                 const Report& report, std::vector<Surveyed>& survey) {
  const ColumnSettings& flags = settings.columns;
  CROUPIER_ASSIGN_OR_RETURN(const std::vector<Column> columns,
                            AlignedColumns(table, settings, survey));
  std::vector<Doubt> doubts;
  for (size_t i = 0; i < columns.size(); ++i) {
    const Column& column = columns[i];
    const std::string context = "column " + Quote(column.name);
    v1::Field& field = survey[i].field;
    CROUPIER_ASSIGN_OR_RETURN(const Guess guess,
                              Annotate(GuessField(column, flags), context));
    const v1::DType before = field.dtype();
    CROUPIER_RETURN_IF_ERROR(Annotate(Widen(guess.field, field), context));
    if (before != v1::DTYPE_UNSPECIFIED &&
        guess.field.dtype() != v1::DTYPE_UNSPECIFIED &&
        before != guess.field.dtype())
      survey[i].note =
          "has several types of numbers, and is widened to hold them all";
    if (!guess.note.empty()) survey[i].note = guess.note;
    const std::optional<bool> nulls = table.has_nulls(column);
    if (nulls == true) field.set_nullable(true);
    // An append takes the dataset's types, so its values need no scan.
    const Doubt doubt = {column, field, !nulls && !flags.nullable};
    if (doubt.open() && !settings.existing && !flags.keys_only)
      doubts.push_back(doubt);
  }
  return doubts.empty() ? absl::OkStatus()
                        : Scan(table, std::move(doubts), report);
}

}  // namespace

void NameIndex::Add(const std::string& name) {
  exact_.emplace(name, size_);
  const auto [entry, added] = loose_.emplace(ColumnName(name), size_++);
  if (!added) entry->second.reset();
}

std::optional<size_t> NameIndex::Find(std::string_view name) const {
  if (const auto found = exact_.find(name); found != exact_.end())
    return found->second;
  const auto found = loose_.find(ColumnName(name));
  return found == loose_.end() ? std::nullopt : found->second;
}

absl::StatusOr<std::vector<Column>> AlignedColumns(
    const Table& table, const Settings& settings,
    const std::vector<Surveyed>& survey) {
  CROUPIER_ASSIGN_OR_RETURN(std::vector<Column> own,
                            ColumnsOf(*table.schema, settings.columns));
  NameIndex index;
  for (const Surveyed& one : survey) index.Add(one.column.name);
  std::vector<Column> aligned(survey.size());
  for (Column& column : own) {
    const std::optional<size_t> place = index.Find(column.name);
    if (!place || aligned[*place].type)
      return Conflict("schema mismatch: the first file lacks its column ",
                      Quote(column.name));
    aligned[*place] = std::move(column);
  }
  for (size_t i = 0; i < aligned.size(); ++i) {
    if (!aligned[i].type)
      return Conflict("schema mismatch: it lacks the first file's column ",
                      Quote(survey[i].column.name));
  }
  return aligned;
}

absl::StatusOr<std::vector<Surveyed>> Survey(const Settings& settings,
                                             const TableOpener& open) {
  std::vector<Surveyed> survey;
  absl::Status flags;
  const absl::Status status = ForEachFile(
      settings, "scanning",
      [&](size_t index, const Report& report) -> absl::Status {
        CROUPIER_ASSIGN_OR_RETURN(const Table table, open(index));
        if (index == 0) {
          CROUPIER_ASSIGN_OR_RETURN(const auto columns,
                                    ColumnsOf(*table.schema, settings.columns));
          CROUPIER_RETURN_IF_ERROR(flags = CheckFlags(settings, *table.schema));
          for (const Column& column : columns) survey.push_back({column});
          for (Surveyed& one : survey) one.field.set_name(one.column.name);
        }
        return Add(settings, table, report, survey);
      });
  // An error about the flags already names the file, so it is returned without
  // ForEachFile's prefix.
  CROUPIER_RETURN_IF_ERROR(flags);
  CROUPIER_RETURN_IF_ERROR(status);
  return survey;
}

}  // namespace croupier::ingest
