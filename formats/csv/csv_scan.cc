#include "formats/csv/csv_scan.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/status.h"
#include "base/text.h"
#include "formats/column_names.h"
#include "formats/csv/csv_table.h"

namespace croupier::ingest {
namespace {

class Scanner {
 public:
  explicit Scanner(const Settings& settings) : settings_(settings) {}

  absl::Status Add(const std::string& path, InputFile& file) {
    absl::Status status = Profile(path, file);
    if (status.ok() || !MayBeProse(path)) return status;
    return Error(status.code(), status.message(),
                 "; for plain text, give --format text");
  }

  CsvScan Finish() && { return std::move(scan_); }

 private:
  // Returns whether nothing but the ending ".txt" suggests a table.
  bool MayBeProse(const std::string& path) const {
    const ColumnSettings& flags = settings_.columns;
    return EndingOf(path) == ".txt" && settings_.format_guessed &&
           settings_.csv == CsvSettings() && flags.key_column.empty() &&
           flags.label_column.empty() && flags.text_columns.empty();
  }

  // Returns whether the header could as well be a first line of prose.
  bool ReadsAsProse(const CsvHeader& header) const {
    const std::vector<size_t>& places = scan_.places.back();
    if (std::ranges::any_of(places, [&](size_t place) {
          return scan_.columns[place].profile.numeric();
        }))
      return false;
    if (settings_.existing &&
        std::ranges::any_of(
            settings_.existing->fields(), [&](const v1::Field& field) {
              return ColumnName(field.name()) == header.names[0];
            }))
      return false;
    return header.spaced || header.titled ||
           std::ranges::any_of(header.names, [](const std::string& name) {
             return name.ends_with('.') || name.ends_with('!') ||
                    std::ranges::count(name, ' ') > 3;
           });
  }

  // Columns are matched by name, and unnamed ones pair up in order.
  absl::Status Place(const CsvHeader& header) {
    std::vector<size_t>& places = scan_.places.emplace_back();
    std::set<std::string_view> seen;
    size_t unnamed = 0;
    for (const std::string& name : header.names) {
      if (!name.empty() && !seen.insert(name).second) {
        return Invalid(
            "two columns are named ", Quote(name), " in row ", header.row,
            ": rename one or, if that is not the header, give --header-row");
      }
      const auto [entry, added] = known_.try_emplace(
          {name, name.empty() ? unnamed++ : 0}, scan_.columns.size());
      if (added) scan_.columns.push_back({name});
      places.push_back(entry->second);
    }
    return absl::OkStatus();
  }

  // Tabs seldom stand inside a cell, and many writers of TSV quote nothing.
  // Commas often do, so there a doubt is only worth a note.
  absl::Status Weigh(const std::string& path, const CsvHeader& header,
                     const QuoteDoubts& doubts) const {
    if (settings_.csv.quotes || header.quoted) return absl::OkStatus();
    const bool single = header.names.size() == 1;
    const bool tabs =
        header.delimiter == '\t' ||
        (single && EndingOf(path) != ".csv" && !EndingOf(path).empty());
    constexpr std::string_view kJoined =
        " has quotes that join lines, each of which could be a row: give "
        "--no-quotes if the quotes "
        "are part of the text, or else --quotes";
    if (doubts.joined > 0 && tabs)
      return Invalid("row ", doubts.joined, kJoined);
    if (doubts.joined > 0)
      settings_.note(
          absl::StrCat(Quote(path), ": row ", doubts.joined, kJoined));
    if (doubts.needless > 0 && tabs)
      settings_.note(absl::StrCat(
          Quote(path), ": the quotes round a cell of row ", doubts.needless,
          " are removed; if they are part of the text, give --no-quotes"));
    return absl::OkStatus();
  }

  absl::Status Profile(const std::string& path, InputFile& file) {
    std::string rest;
    CROUPIER_ASSIGN_OR_RETURN(const CsvHeader header,
                              ReadCsvHeader(file, settings_.csv, rest));
    CROUPIER_RETURN_IF_ERROR(Place(header));
    int64_t last_row = header.row;
    int64_t blank_rows = 0;
    QuoteDoubts doubts;
    CROUPIER_RETURN_IF_ERROR(
        ReadCsvRows(file, header, std::move(rest), [&](const CsvRows& rows) {
          blank_rows +=
              rows.numbers.back() - last_row - std::ssize(rows.numbers);
          last_row = rows.numbers.back();
          if (doubts.joined == 0) doubts.joined = rows.doubts.joined;
          if (doubts.needless == 0) doubts.needless = rows.doubts.needless;
          for (size_t i = 0; i < rows.columns.size(); ++i) {
            CsvColumn& column = scan_.columns[scan_.places.back()[i]];
            for (size_t row = 0; row < rows.numbers.size(); ++row) {
              column.profile.Add(
                  {&path, rows.numbers[row], column.name, rows.columns[i][row]},
                  header.delimiter, settings_.csv.decimal_mark);
            }
          }
          return absl::OkStatus();
        }));
    if (MayBeProse(path) && ReadsAsProse(header))
      return Invalid(
          "its first line may be a header or just text: for a table, give "
          "--format csv");
    CROUPIER_RETURN_IF_ERROR(Weigh(path, header, doubts));
    if (header.titled && !settings_.csv.header_row)
      settings_.note(absl::StrCat(Quote(path), ": the header is row ",
                                  header.row,
                                  ", and the title above it is left out"));
    if (blank_rows > 0)
      settings_.note(
          absl::StrCat(Quote(path), ": blank rows left out: ", blank_rows));
    return absl::OkStatus();
  }

  const Settings& settings_;
  CsvScan scan_;
  // Each column's index, by its name and its number among the unnamed columns.
  std::map<std::pair<std::string, size_t>, size_t> known_;
};

}  // namespace

absl::StatusOr<CsvScan> ScanCsv(const Settings& settings) {
  Scanner scanner(settings);
  CROUPIER_RETURN_IF_ERROR(
      ForEachFile(settings, "scanning", [&](size_t index, InputFile& file) {
        return scanner.Add(settings.files[index].name, file);
      }));
  return std::move(scanner).Finish();
}

}  // namespace croupier::ingest
