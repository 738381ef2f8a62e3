#include "formats/key_file.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "formats/cells.h"
#include "formats/column_names.h"
#include "formats/csv/csv_table.h"
#include "formats/formats.h"
#include "samples/schema.h"

namespace croupier::ingest {
namespace {

constexpr std::string_view kBlank = "\ufeff \t\r\n\",;";

absl::StatusOr<std::string> ReadStart(const File& path) {
  CROUPIER_ASSIGN_OR_RETURN(InputFile file, InputFile::Open(path));
  std::string start;
  CROUPIER_RETURN_IF_ERROR(file.Read(kMiB, start).status());
  return start;
}

absl::StatusOr<CsvHeader> HeaderOf(const File& path, const CsvSettings& csv) {
  CROUPIER_ASSIGN_OR_RETURN(InputFile file, InputFile::Open(path));
  std::string rest;
  return ReadCsvHeader(file, csv, rest);
}

// Returns the names of the file's columns, or none for a blank file. Sets
// `csv.header_row` to 0 if the file starts with a number.
absl::StatusOr<std::vector<std::string>> FindColumns(const File& path,
                                                     CsvSettings& csv) {
  CROUPIER_ASSIGN_OR_RETURN(const std::string start, ReadStart(path));
  const size_t first = start.find_first_not_of(kBlank);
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
  CROUPIER_ASSIGN_OR_RETURN(CsvHeader header, HeaderOf(path, csv));
  std::erase(header.names, "");
  return header.names;
}

// Returns the first of `wanted` that is among `names`, or else "".
std::string FirstOf(const std::vector<std::string>& names,
                    std::initializer_list<std::string_view> wanted) {
  const auto found = std::ranges::find_first_of(wanted, names);
  return found == wanted.end() ? "" : std::string(*found);
}

// `bare` says that the file has no header, and at most two columns.
void ChooseWeights(const std::vector<std::string>& names, bool weighted,
                   bool bare, Settings& settings) {
  ColumnSettings& flags = settings.columns;
  if (!weighted) {
    flags.weight_column.clear();
  } else if (flags.weight_column.empty()) {
    flags.weight_column = bare && names.size() == 2
                              ? names[1]
                              : FirstOf(names, {"weight", "weights"});
  }
  if (weighted && flags.weight_column.empty() && names.size() > 1) {
    settings.note("only the keys of " + Quote(settings.files[0].name) +
                  " are read; --weight-column names a column of weights");
  }
}

absl::Status ChooseColumns(const std::vector<std::string>& names, bool weighted,
                           Settings& settings) {
  ColumnSettings& flags = settings.columns;
  const bool bare = settings.csv.header_row == 0 && names.size() <= 2;
  const std::string file = Quote(settings.files[0].name);
  if (names.size() == 1 && !bare && flags.key_column.empty() &&
      !settings.csv.header_row) {
    if (std::ranges::any_of(names[0], absl::ascii_isdigit))
      return Invalid(Quote(names[0]),
                     " is no key; if it is the header, give --header-row");
    if (FirstOf(names, {"key", "keys", "id"}).empty())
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
    flags.key_column = bare || names.size() == 1
                           ? names[0]
                           : FirstOf(names, {"key", "keys", "id"});
  if (flags.key_column.empty()) {
    return Invalid("it has ", names.size(),
                   " columns, and none is named \"key\": put one key on each "
                   "line, or give --key-column");
  }
  ChooseWeights(names, weighted, bare, settings);
  return absl::OkStatus();
}

// No id has this character, so each line is one cell.
constexpr char kNoDelimiter = '\x1f';

// Returns the column that has the ids, or "" if none is named for them.
std::string FindIdColumn(const CsvHeader& header, std::string_view field,
                         const Settings& settings) {
  const std::string& given = settings.columns.key_column;
  if (!given.empty()) return FirstOf(header.names, {ColumnName(given)});
  return FirstOf(header.names, {ColumnName(field), "id", "ids", "key", "keys"});
}

// A line of ids may look like anything, so the first line is a header only if
// the user says so, or if it names the column of ids or that of weights.
absl::StatusOr<CsvHeader> FindIdHeader(std::string_view field,
                                       const Settings& settings) {
  const File& file = settings.files[0];
  CsvSettings csv = settings.csv;
  absl::StatusOr<CsvHeader> header = HeaderOf(file, csv);
  auto is_named = [&](const absl::StatusOr<CsvHeader>& found) {
    return found.ok() &&
           (!FindIdColumn(*found, field, settings).empty() ||
            (found->names.size() > 1 &&
             !FirstOf(found->names, {"weight", "weights"}).empty()));
  };
  if (csv.header_row || is_named(header)) return header;
  csv.header_row = 1;
  absl::StatusOr<CsvHeader> first = HeaderOf(file, csv);
  if (is_named(first)) return first;
  const std::string& named = settings.columns.key_column;
  if (!named.empty() && !named.starts_with("column_")) return header;
  csv.header_row = 0;
  return HeaderOf(file, csv);
}

// Returns the columns that have a name or, with no header, any value. A
// delimiter at the end of each line makes one that has neither.
absl::StatusOr<std::vector<std::string>> UsedColumns(const CsvHeader& header,
                                                     const Settings& settings) {
  std::vector<std::string> names = header.names;
  if (header.row == 0 && names.size() > 1) {
    std::ranges::fill(names, "");
    CROUPIER_ASSIGN_OR_RETURN(InputFile file,
                              InputFile::Open(settings.files[0]));
    CsvSettings csv = settings.csv;
    csv.header_row = 0;
    std::string rest;
    CROUPIER_RETURN_IF_ERROR(ReadCsvHeader(file, csv, rest).status());
    CROUPIER_RETURN_IF_ERROR(
        ReadCsvRows(file, header, std::move(rest), [&](const CsvRows& rows) {
          for (size_t i = 0; i < names.size(); ++i) {
            if (!std::ranges::all_of(rows.columns[i], [](auto cell) {
                  return Trim(cell).empty();
                }))
              names[i] = header.names[i];
          }
          return absl::OkStatus();
        }));
  }
  std::erase(names, "");
  return names;
}

// Settles the layout and the columns of a file of ids, and returns the name of
// the column that has them.
absl::StatusOr<std::string> ChooseIdColumns(std::string_view field,
                                            bool weighted, Settings& settings) {
  CROUPIER_ASSIGN_OR_RETURN(const CsvHeader header,
                            FindIdHeader(field, settings));
  CROUPIER_ASSIGN_OR_RETURN(const auto names, UsedColumns(header, settings));
  ColumnSettings& flags = settings.columns;
  const bool bare = header.row == 0 && names.size() <= 2;
  std::string column = FindIdColumn(header, field, settings);
  if (column.empty() && !flags.key_column.empty())
    return NoSuchColumn(settings, "--key-column", flags.key_column, names);
  if (column.empty() &&
      (names.size() == 1 || (bare && names.size() == 2 && weighted)))
    column = names[0];
  if (column.empty()) {
    return Invalid("it has ", names.size(), " columns, and none is named ",
                   Quote(field),
                   ": put one id on each line, in quotes if it has a ",
                   Quote({&header.delimiter, 1}), ", or give --key-column");
  }
  ChooseWeights(names, weighted, bare && column == names[0], settings);
  if (bare && names.size() == 2 && column == names[0] && weighted)
    settings.note(Quote(settings.files[0].name) +
                  ": its second column is taken for weights");
  settings.csv.header_row = header.row;
  if (!settings.csv.delimiter)
    settings.csv.delimiter =
        header.names.size() == 1 ? kNoDelimiter : header.delimiter;
  flags.key_column.clear();
  flags.text_columns = {column};
  for (const std::string& name : header.names) {
    if (!name.empty() && name != column &&
        name != ColumnName(flags.weight_column))
      flags.drop_columns.push_back(name);
  }
  return column;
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

absl::StatusOr<ListedIds> ReadIdFile(const File& file, std::string_view field,
                                     bool weighted, Settings given) {
  given.files = {file};
  given.format = Format::kCsv;
  ListedIds listed;
  CROUPIER_ASSIGN_OR_RETURN(const std::string start,
                            Annotate(ReadStart(file), Quote(file.name)));
  if (start.find_first_not_of(kBlank) == std::string::npos) {
    given.note(Quote(file.name) + " has no ids");
    return listed;
  }
  CROUPIER_ASSIGN_OR_RETURN(
      const std::string column,
      Annotate(ChooseIdColumns(field, weighted, given), Quote(file.name)));
  // As for keys, a header with no rows is an empty list.
  *given.existing.emplace().add_fields() = TextField(column);
  given.existing->set_weights(!given.columns.weight_column.empty());
  CROUPIER_ASSIGN_OR_RETURN(const Input input, OpenInput(given));
  CROUPIER_ASSIGN_OR_RETURN(const int index, FindField(input.schema, column));
  CROUPIER_RETURN_IF_ERROR(input.read({[&](const v1::Samples& samples) {
    const std::string texts(samples.fields(index).values());
    std::string_view rest = texts;
    for (const auto length : samples.fields(index).lengths()) {
      listed.ids.emplace_back(Trim(rest.substr(0, length)));
      rest.remove_prefix(length);
    }
    listed.weights.insert(listed.weights.end(), samples.weights().begin(),
                          samples.weights().end());
    return absl::OkStatus();
  }}));
  return listed;
}

}  // namespace croupier::ingest
