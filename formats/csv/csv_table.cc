#include "formats/csv/csv_table.h"

#include <arrow/csv/options.h>
#include <arrow/csv/parser.h>
#include <arrow/memory_pool.h>

#include <algorithm>
#include <map>
#include <utility>

#include "absl/strings/match.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "formats/arrow_status.h"
#include "formats/cells.h"

namespace croupier::ingest {
namespace {

using arrow::csv::BlockParser;

constexpr int64_t kBlockBytes = kMiB;
constexpr size_t kRowsToJudgeBy = 100;

arrow::csv::ParseOptions OptionsFor(char delimiter, bool quoting) {
  arrow::csv::ParseOptions options;
  options.delimiter = delimiter;
  options.quoting = quoting;
  options.newlines_in_values = true;
  // Empty lines are skipped by this file and not by Arrow, so that rows keep
  // their numbers.
  options.ignore_empty_lines = false;
  return options;
}

// Reads up to `size` more bytes, and returns whether the file has ended. At the
// end of the file, the text is made to end in a line break, so that only an
// open quote is left unparsed.
absl::StatusOr<bool> Refill(InputFile& file, int64_t size, std::string& text) {
  CROUPIER_ASSIGN_OR_RETURN(const int64_t read, file.Read(size, text));
  if (read < size && !text.empty() && !text.ends_with('\n')) text += '\n';
  return read < size;
}

// Holds back a CR at the end of the text, since it may be half of a CRLF.
std::string_view Parsable(std::string_view text) {
  return text.substr(0, text.size() - (text.ends_with('\r') ? 1 : 0));
}

// The first rows of `text`, whatever their widths.
std::vector<CsvLine> FirstLines(std::string_view text, char delimiter,
                                bool quoting, size_t count) {
  std::vector<CsvLine> lines;
  for (size_t at = 0; lines.size() < count && at < text.size();) {
    BlockParser parser(OptionsFor(delimiter, quoting), /*num_cols=*/-1,
                       /*first_row=*/-1,
                       /*max_num_rows=*/1);
    uint32_t parsed = 0;
    if (!parser.Parse(text.substr(at), &parsed).ok() || parsed == 0) break;
    CsvLine& line = lines.emplace_back();
    line.end = at += parsed;
    std::ignore =
        parser.VisitLastRow([&](const uint8_t* data, uint32_t size, bool) {
          line.spaced &= line.cells.empty() || (size > 0 && *data == ' ');
          line.cells.emplace_back(
              Trim({reinterpret_cast<const char*>(data), size}));
          return arrow::Status::OK();
        });
  }
  return lines;
}

// Parses the whole rows at the start of `text`, visits them, and removes them.
absl::Status TakeRows(const CsvHeader& header, std::string& text,
                      int64_t& next_row,
                      absl::FunctionRef<absl::Status(const CsvRows&)> visit) {
  const auto width = static_cast<int32_t>(header.names.size());
  std::vector<int64_t> skipped;
  absl::Status ragged;
  arrow::csv::ParseOptions options =
      OptionsFor(header.delimiter, header.quoting);
  options.invalid_row_handler = [&](const arrow::csv::InvalidRow& row) {
    const std::string blank =
        absl::StrCat(" \t\"", std::string(1, header.delimiter));
    if (Trim(row.text).find_first_not_of(blank) == std::string_view::npos) {
      skipped.push_back(row.number);
      return arrow::csv::InvalidRowResult::Skip;
    }
    ragged = Invalid("row ", row.number, " has ", row.actual_columns,
                     " columns where the table has ", width,
                     "; it is truncated or no part of the table, or the file "
                     "needs --delimiter, --header-row or --no-quotes: ",
                     Quote(row.text.substr(0, 80)));
    return arrow::csv::InvalidRowResult::Error;
  };
  // A blank line takes up a cell in every column, so the number of rows must be
  // limited as well as the bytes.
  BlockParser parser(options, width, next_row, std::max(1, (1 << 19) / width));
  uint32_t parsed = 0;
  const arrow::Status status = parser.Parse(Parsable(text), &parsed);
  CROUPIER_RETURN_IF_ERROR(ragged);
  CROUPIER_RETURN_IF_ERROR(FromArrow(status));
  CsvRows rows = {.columns = std::vector<std::vector<std::string_view>>(width)};
  if (header.quoting)
    CROUPIER_RETURN_IF_ERROR(
        CheckQuotes(std::string_view(text).substr(0, parsed), header, next_row,
                    rows.doubts));
  for (int32_t column = 0; column < width; ++column) {
    CROUPIER_RETURN_IF_ERROR(FromArrow(parser.VisitColumn(
        column, [&](const uint8_t* data, uint32_t size, bool) {
          std::string_view cell(reinterpret_cast<const char*>(data), size);
          if (header.spaced && column > 0 && cell.starts_with(' '))
            cell.remove_prefix(1);
          rows.columns[column].push_back(cell);
          return arrow::Status::OK();
        })));
  }
  int64_t number = next_row;
  for (int32_t row = 0; row < parser.num_rows(); ++row, ++number) {
    while (std::ranges::binary_search(skipped, number)) ++number;
    if (std::ranges::all_of(rows.columns, [row](const auto& cells) {
          return Trim(cells[row]).empty();
        })) {
      continue;
    }
    for (auto& cells : rows.columns) cells[rows.numbers.size()] = cells[row];
    rows.numbers.push_back(number);
  }
  for (auto& cells : rows.columns) cells.resize(rows.numbers.size());
  next_row += parser.num_rows() + std::ssize(skipped);
  text.erase(0, parsed);
  return rows.numbers.empty() ? absl::OkStatus() : visit(rows);
}

}  // namespace

absl::StatusOr<CsvHeader> ReadCsvHeader(InputFile& file,
                                        const CsvSettings& settings,
                                        std::string& rest) {
  CROUPIER_RETURN_IF_ERROR(Refill(file, kBlockBytes, rest).status());
  if (rest.starts_with("\ufeff")) rest.erase(0, 3);
  if (absl::StrContains(rest.substr(0, rest.find('\n')), '\0')) {
    return Invalid("it is not UTF-8 text; save it as \"CSV UTF-8\"");
  }
  std::map<char, std::vector<CsvLine>> readings;
  for (char delimiter : settings.delimiter ? std::string(1, *settings.delimiter)
                                           : std::string(",;\t|")) {
    readings[delimiter] =
        FirstLines(Parsable(rest), delimiter, settings.quotes.value_or(true),
                   kRowsToJudgeBy + settings.header_row.value_or(0));
  }
  CROUPIER_ASSIGN_OR_RETURN(CsvHeader header,
                            FindHeader(readings, settings.header_row));
  header.quoting = settings.quotes.value_or(true);
  const size_t end =
      header.row > 0 ? readings[header.delimiter][header.row - 1].end : 0;
  header.quoted = rest.find('"') < end;
  rest.erase(0, end);
  return header;
}

absl::Status ReadCsvRows(
    InputFile& file, const CsvHeader& header, std::string rest,
    absl::FunctionRef<absl::Status(const CsvRows&)> visit) {
  int64_t next_row = header.row + 1;
  for (bool ended = false; !ended;) {
    // Doubling keeps the time for a very long row linear.
    CROUPIER_ASSIGN_OR_RETURN(
        ended, Refill(file, std::max(kBlockBytes, std::ssize(rest)), rest));
    for (size_t before = 0; !rest.empty() && rest.size() != before;) {
      before = rest.size();
      CROUPIER_RETURN_IF_ERROR(TakeRows(header, rest, next_row, visit));
    }
    if (std::ssize(rest) >= kMaxSampleBytes) {
      return OverLimit("row ", next_row, " is longer than the limit of ",
                       FormatBytes(kMaxSampleBytes),
                       ", or has a quote left open");
    }
  }
  if (rest.empty()) return absl::OkStatus();
  return Invalid("row ", next_row,
                 " opens a quote that is never closed: the file is truncated, "
                 "or needs --no-quotes");
}

}  // namespace croupier::ingest
