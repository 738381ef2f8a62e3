#include "formats/key_file.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "formats/cells.h"
#include "formats/csv/csv_table.h"
#include "formats/formats.h"

namespace croupier::ingest {
namespace {

// Returns the names of the file's columns, or none for a blank file. Sets
// `csv.header_row` to 0 if the file starts with a number.
absl::StatusOr<std::vector<std::string>> FindColumns(const File& path,
                                                     CsvSettings& csv) {
  CROUPIER_ASSIGN_OR_RETURN(InputFile file, InputFile::Open(path));
  std::string start;
  CROUPIER_RETURN_IF_ERROR(file.Read(kMiB, start).status());
  const size_t first = start.find_first_not_of("\ufeff \t\r\n\",;");
  if (first == std::string::npos) return std::vector<std::string>();
  const std::string cell =
      start.substr(first, start.find_first_of("\t\r\n\",;|", first) - first);
  const size_t space = Trim(cell).find(' ');
  if (!csv.header_row && ParseNumber(cell.substr(0, space), '.') &&
      (space == std::string::npos || ParseNumber(cell.substr(space), '.'))) {
    csv.header_row = 0;
    if (space != std::string::npos && !csv.delimiter) {
      // A line such as "12 345" may be one grouped number, or a key and its
      // weight.
      if (ParseNumber(cell, '.'))
        return Invalid(Quote(cell),
                       " may be one number or two: give --delimiter");
      csv.delimiter = ' ';
    }
  }
  CROUPIER_ASSIGN_OR_RETURN(CsvHeader header, ReadCsvHeader(file, csv, start));
  std::erase(header.names, "");
  return header.names;
}

absl::Status ChooseColumns(const std::vector<std::string>& names, bool weighted,
                           Settings& settings) {
  ColumnSettings& flags = settings.columns;
  auto first_of =
      [&](std::initializer_list<std::string_view> wanted) -> std::string {
    const auto found = std::ranges::find_first_of(wanted, names);
    return found == wanted.end() ? "" : std::string(*found);
  };
  const bool bare = settings.csv.header_row == 0 && names.size() <= 2;
  const std::string file = Quote(settings.files[0].name);
  if (names.size() == 1 && !bare && flags.key_column.empty() &&
      !settings.csv.header_row) {
    if (std::ranges::any_of(names[0], absl::ascii_isdigit))
      return Invalid(Quote(names[0]),
                     " is no key; if it is the header, give --header-row");
    if (first_of({"key", "keys", "id"}).empty())
      settings.note(absl::StrCat(file, ": ", Quote(names[0]),
                                 " is taken for the header"));
  }
  if (bare && names.size() == 2 && flags.key_column.empty()) {
    if (!weighted)
      return Invalid(
          "it has two columns and no header: put one key on each line, or give "
          "--key-column column_1");
    settings.note(file + ": its second column is taken for weights");
  }
  if (flags.key_column.empty())
    flags.key_column =
        bare || names.size() == 1 ? names[0] : first_of({"key", "keys", "id"});
  if (flags.key_column.empty()) {
    return Invalid("it has ", names.size(),
                   " columns, and none is named \"key\": put one key on each "
                   "line, or give --key-column");
  }
  if (!weighted) {
    flags.weight_column.clear();
  } else if (flags.weight_column.empty()) {
    flags.weight_column =
        bare && names.size() == 2 ? names[1] : first_of({"weight", "weights"});
  }
  if (weighted && flags.weight_column.empty() && names.size() > 1) {
    settings.note("only the keys of " + file +
                  " are read; --weight-column names a column of weights");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ReadKeyFile(
    const File& file, bool weighted, Settings given,
    const std::function<absl::Status(const v1::Samples&)>& take) {
  given.files = {file};
  given.columns.keys_only = true;
  // Read the file as an append would, so that a header with no rows is an empty
  // list.
  given.existing.emplace();
  CROUPIER_ASSIGN_OR_RETURN(
      const auto names,
      Annotate(FindColumns(file, given.csv), Quote(file.name)));
  if (names.empty()) {
    given.note(Quote(file.name) + " has no keys");
    return absl::OkStatus();
  }
  CROUPIER_RETURN_IF_ERROR(
      Annotate(ChooseColumns(names, weighted, given), Quote(file.name)));
  given.format = Format::kCsv;
  CROUPIER_ASSIGN_OR_RETURN(const Input input, OpenInput(given));
  return input.read({take});
}

}  // namespace croupier::ingest
