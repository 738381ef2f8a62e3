#include "formats/table/tables.h"

#include <utility>

#include "base/status.h"
#include "formats/files/input_file.h"
#include "formats/table/converter.h"
#include "samples/schema.h"

namespace croupier::ingest {

Tables TablesOfFiles(const Settings& settings, TableOpener open) {
  return [&settings, open = std::move(open)](Pass pass, TableVisitor visit) {
    return ForEachFile(
        settings, pass == Pass::kSurvey ? "scanning" : "ingesting",
        [&](size_t index, const Report& report) -> absl::Status {
          CROUPIER_ASSIGN_OR_RETURN(const Table table, open(index));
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
  CROUPIER_ASSIGN_OR_RETURN(const Plan plan, MakePlan(settings, survey));
  CROUPIER_RETURN_IF_ERROR(CheckSchema(plan.schema));
  auto read = [&settings, tables, survey, plan](const Sink& sink) {
    Vocabulary vocabulary(settings,
                          plan.label && !survey[*plan.label].column.as_text);
    std::set<size_t> rounded;
    return tables(Pass::kIngest, [&](const Table& table) {
      return ConvertTable(table,
                          {settings, survey, plan, sink, vocabulary, rounded});
    });
  };
  return Input{plan.schema, std::move(read), plan.partition_rule};
}

}  // namespace croupier::ingest
