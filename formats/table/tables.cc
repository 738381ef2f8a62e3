#include "formats/table/tables.h"

#include <utility>

#include "base/status.h"
#include "base/text.h"
#include "formats/files/input_file.h"
#include "formats/table/converter.h"
#include "formats/table/types.h"
#include "samples/schema.h"

namespace croupier::ingest {

namespace {

// Tells the linker of a file. If no column of it is wanted, the layout has all
// that the index needs, and `table` is changed so that it reads nothing.
absl::Status BeginFile(const Linking& link, size_t index, Table& table) {
  if (link.by_reference) return link.begin_file(index, {});
  CROUPIER_ASSIGN_OR_RETURN(FileLayout layout, table.cut());
  int64_t count = 0;
  for (const linked::Location& location : layout.locations)
    count += location.rows();
  table.read = [count, read = table.read](
                   const std::set<std::string>& wanted,
                   const RowVisitor& visit) -> absl::Status {
    if (!wanted.empty()) return read(wanted, visit);
    for (int64_t row = 0; row < count; row += kBatchRows)
      CROUPIER_RETURN_IF_ERROR(
          visit({BatchOfNoColumns(std::min(kBatchRows, count - row)),
                 NumberedRows(row)})
              .status());
    return absl::OkStatus();
  };
  return link.begin_file(index, std::move(layout));
}

void ListColumns(const std::vector<Surveyed>& survey, Input& input) {
  for (const Surveyed& one : survey) {
    linked::Recipe::Column& column = *input.recipe.add_columns();
    column.set_name(one.column.name);
    column.set_top(one.column.top);
    *column.mutable_field() = one.field;
    column.set_reference(one.column.is_reference);
  }
}

// Fills in what a link needs to know of the plan.
absl::Status AddRecipe(const Settings& settings,
                       const std::vector<Surveyed>& survey, const Plan& plan,
                       Input& input) {
  for (const auto role : {plan.key, plan.label, plan.timestamp, plan.weight}) {
    if (role && survey[*role].column.is_reference)
      return Invalid("the column ", Quote(survey[*role].column.name),
                     " stays in its files, and so can have no role");
  }
  for (const size_t column : plan.joined) {
    input.recipe.add_joined(static_cast<int>(column));
    input.needs_trial |=
        survey[column].field.nullable() && !settings.columns.nullable;
  }
  for (int i = 0; i < plan.schema.fields_size(); ++i) {
    const std::optional<size_t> column = plan.fields[i];
    input.recipe.add_fields(column ? static_cast<int>(*column) : -1);
    if (!column || !settings.existing) continue;
    const Surveyed& known = survey[*column];
    v1::Field own = Settled(known.field);
    own.set_nullable(known.field.nullable() ||
                     plan.schema.fields(i).nullable());
    input.needs_trial |=
        known.ragged || known.tick_nanos > 0 ||
        DescribeType(own) != DescribeType(plan.schema.fields(i));
  }
  return absl::OkStatus();
}

}  // namespace

Tables TablesOfFiles(const Settings& settings, TableOpener open) {
  return [&settings, open = std::move(open)](Pass pass, TableVisitor visit) {
    return ForEachFile(
        settings, pass == Pass::kSurvey ? "scanning" : LastPass(settings),
        [&](size_t index, const Report& report) -> absl::Status {
          report(0);
          CROUPIER_ASSIGN_OR_RETURN(Table table, open(index));
          if (pass == Pass::kIngest && settings.link != nullptr)
            CROUPIER_RETURN_IF_ERROR(BeginFile(*settings.link, index, table));
          auto read = [&](const std::set<std::string>& wanted,
                          const RowVisitor& take) {
            return table.read(wanted, [&](const Rows& rows) {
              report(rows.done);
              return take(rows);
            });
          };
          return visit({table.schema, read, table.has_nulls});
        });
  };
}

absl::StatusOr<Input> OpenTables(const Settings& settings,
                                 const Tables& tables) {
  CROUPIER_ASSIGN_OR_RETURN(const std::vector<Surveyed> survey,
                            Survey(settings, tables));
  CROUPIER_ASSIGN_OR_RETURN(Plan plan, MakePlan(settings, survey));
  CROUPIER_RETURN_IF_ERROR(CheckSchema(plan.schema));
  Input input = {.schema = plan.schema, .partition_rule = plan.partition_rule};
  ListColumns(survey, input);
  if (settings.link != nullptr) {
    CROUPIER_RETURN_IF_ERROR(AddRecipe(settings, survey, plan, input));
    if (!settings.link->by_reference) {
      plan.schema.clear_fields();
      plan.fields.clear();
      plan.joined.clear();
    }
  }
  input.read = [&settings, tables, survey, plan](const Sink& sink) {
    Vocabulary vocabulary(settings,
                          plan.label && !survey[*plan.label].column.as_text);
    std::set<size_t> rounded;
    return tables(Pass::kIngest, [&](const Table& table) {
      return ConvertTable(table,
                          {settings, survey, plan, sink, vocabulary, rounded});
    });
  };
  return input;
}

}  // namespace croupier::ingest
