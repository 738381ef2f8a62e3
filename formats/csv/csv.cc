#include "formats/csv/csv.h"

#include <memory>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "base/status.h"
#include "base/text.h"
#include "formats/csv/csv_convert.h"

namespace croupier::ingest {
namespace {

// Returns the index in `header` of each of `columns`. Unnamed columns pair up
// in order, and -1 marks an unnamed column that this file lacks.
absl::StatusOr<std::vector<int>> Match(const std::vector<CsvColumn>& columns,
                                       const CsvHeader& header) {
  absl::flat_hash_map<std::string_view, int> named;
  std::vector<int> unnamed;
  for (int i = static_cast<int>(header.names.size()); i-- > 0;) {
    const std::string& name = header.names[i];
    if (name.empty()) {
      unnamed.push_back(i);
    } else if (!named.emplace(name, i).second) {
      return Invalid(
          "two columns are named ", Quote(name), " in row ", header.row,
          ": rename one or, if that is not the header, give --header-row");
    }
  }
  std::vector<int> places;
  for (const CsvColumn& column : columns) {
    if (column.name.empty()) {
      places.push_back(unnamed.empty() ? -1 : unnamed.back());
      if (!unnamed.empty()) unnamed.pop_back();
    } else if (auto found = named.extract(column.name)) {
      places.push_back(found.mapped());
    } else {
      return Conflict("schema mismatch: it lacks the first file's column ",
                      Quote(column.name));
    }
  }
  if (!named.empty()) {
    return Conflict("schema mismatch: the first file lacks its column ",
                    Quote(named.begin()->first));
  }
  places.insert(places.end(), unnamed.rbegin(), unnamed.rend());
  return places;
}

// Visits a file's rows with their cells in the order of `columns`, which the
// first file sets.
absl::Status ReadAligned(
    InputFile& file, const CsvHeader& header, std::string rest,
    std::vector<CsvColumn>& columns,
    absl::FunctionRef<absl::Status(const CsvRows&)> visit) {
  if (columns.empty()) {
    for (const std::string& name : header.names) columns.push_back({name});
  }
  CROUPIER_ASSIGN_OR_RETURN(std::vector<int> places, Match(columns, header));
  columns.resize(places.size());
  return ReadCsvRows(file, header, std::move(rest), [&](const CsvRows& rows) {
    CsvRows aligned = {rows.numbers};
    for (int place : places) {
      aligned.columns.push_back(
          place >= 0 ? rows.columns[place]
                     : std::vector<std::string_view>(rows.numbers.size()));
    }
    return visit(aligned);
  });
}

absl::Status Profile(const Settings& settings, size_t index, InputFile& file,
                     std::vector<CsvColumn>& columns) {
  const std::string& path = settings.files[index].name;
  std::string rest;
  CROUPIER_ASSIGN_OR_RETURN(const CsvHeader header,
                            ReadCsvHeader(file, settings.csv, rest));
  if (header.titled && !settings.csv.header_row) {
    settings.note(absl::StrCat(Quote(path), ": the header is row ", header.row,
                               ", and the title above it is left out"));
  }
  int64_t last_row = header.row;
  int64_t blank_rows = 0;
  CROUPIER_RETURN_IF_ERROR(ReadAligned(
      file, header, std::move(rest), columns, [&](const CsvRows& rows) {
        blank_rows += rows.numbers.back() - last_row - std::ssize(rows.numbers);
        last_row = rows.numbers.back();
        for (size_t i = 0; i < columns.size(); ++i) {
          for (size_t row = 0; row < rows.numbers.size(); ++row) {
            columns[i].profile.Add({&path, rows.numbers[row], columns[i].name,
                                    rows.columns[i][row]},
                                   header.delimiter, settings.csv.decimal_mark);
          }
        }
        return absl::OkStatus();
      }));
  if (blank_rows > 0)
    settings.note(
        absl::StrCat(Quote(path), ": blank rows left out: ", blank_rows));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Input> OpenCsv(const Settings& settings) {
  auto columns = std::make_shared<std::vector<CsvColumn>>();
  CROUPIER_RETURN_IF_ERROR(
      ForEachFile(settings, "scanning", [&](size_t index, InputFile& file) {
        return Profile(settings, index, file, *columns);
      }));
  CROUPIER_ASSIGN_OR_RETURN(const CsvPlan plan, PlanCsv(settings, *columns));
  auto read = [&settings, columns, plan](const Sink& sink) {
    CsvConverter converter(settings, *columns, plan, sink);
    return ForEachFile(
        settings, "ingesting", [&](size_t, InputFile& file) -> absl::Status {
          std::string rest;
          CROUPIER_ASSIGN_OR_RETURN(const CsvHeader header,
                                    ReadCsvHeader(file, settings.csv, rest));
          return ReadAligned(
              file, header, std::move(rest), *columns,
              [&](const CsvRows& rows) { return converter.Write(rows); });
        });
  };
  return Input{plan.schema, std::move(read)};
}

}  // namespace croupier::ingest
