// Telling quotes that enclose a cell from quotes that are part of its text.

#ifndef CROUPIER_FORMATS_CSV_CSV_QUOTES_H_
#define CROUPIER_FORMATS_CSV_CSV_QUOTES_H_

#include <cstdint>
#include <string_view>

#include "absl/status/status.h"
#include "formats/csv/csv_header.h"

namespace croupier::ingest {

// For each sign that a file's quotes may be plain text, the first row that
// shows it, or 0.
struct QuoteDoubts {
  // Quotes join lines that would each be a whole row without them.
  int64_t joined = 0;
  // A cell is in quotes that it does not need.
  int64_t needless = 0;
};

// Looks at whole rows, the first of which has the number `row`. Refuses text
// after a closing quote, which Arrow allows.
absl::Status CheckQuotes(std::string_view text, const CsvHeader& header,
                         int64_t row, QuoteDoubts& doubts);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_CSV_CSV_QUOTES_H_
