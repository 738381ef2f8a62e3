#include "formats/csv/csv_quotes.h"

#include <algorithm>
#include <string>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "base/status.h"
#include "formats/cells.h"

namespace croupier::ingest {
namespace {

// A doubled quote shows that the writer has quoted on purpose.
bool JoinsWholeRows(std::string_view row, const CsvHeader& header) {
  if (row.find_first_of("\r\n") == row.npos || absl::StrContains(row, "\"\""))
    return false;
  for (const std::string_view line :
       absl::StrSplit(row, absl::ByAnyChar("\r\n"), absl::SkipEmpty())) {
    if (std::ranges::count(line, header.delimiter) + 1 !=
        std::ssize(header.names))
      return false;
  }
  return true;
}

}  // namespace

absl::Status CheckQuotes(std::string_view text, const CsvHeader& header,
                         int64_t row, QuoteDoubts& doubts) {
  if (!absl::StrContains(text, '"')) return absl::OkStatus();
  const std::string breaks = {header.delimiter, '\n', '\r'};
  const std::string special = breaks + '"';
  for (size_t at = 0, begin = 0; at < text.size(); ++at) {
    size_t end = at;
    while (end < text.size() && text[end] == '"')
      end = std::min(text.find('"', end + 1), text.size() - 1) + 1;
    const bool quoted = end > at;
    if (doubts.needless == 0 && end > at + 2 &&
        text.find_first_of(special, at + 1) == end - 1)
      doubts.needless = row;
    at = std::min(text.find_first_of(breaks, end), text.size());
    if (quoted && !Trim(text.substr(end, at - end)).empty()) {
      return Invalid("row ", row,
                     " has text after a closing quote; if quotes are part of "
                     "the text, give --no-quotes");
    }
    if (at == text.size() || text[at] == header.delimiter) continue;
    if (doubts.joined == 0 &&
        JoinsWholeRows(text.substr(begin, at - begin), header))
      doubts.joined = row;
    if (text.substr(at).starts_with("\r\n")) ++at;
    begin = at + 1;
    ++row;
  }
  return absl::OkStatus();
}

}  // namespace croupier::ingest
