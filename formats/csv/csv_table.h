// A delimited text file as a header and rows of cells, through Arrow's parser.

#ifndef CROUPIER_FORMATS_CSV_CSV_TABLE_H_
#define CROUPIER_FORMATS_CSV_CSV_TABLE_H_

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "formats/csv/csv_quotes.h"
#include "formats/files/input_file.h"

namespace croupier::ingest {

// Some rows, none of them blank. The cells are valid only during the visit.
struct CsvRows {
  // Each row's number, counted from 1 as a spreadsheet does.
  std::vector<int64_t> numbers;
  std::vector<std::vector<std::string_view>> columns;
  QuoteDoubts doubts;
};

// Reads the file's start to find its header, and leaves what follows in `rest`.
absl::StatusOr<CsvHeader> ReadCsvHeader(InputFile& file,
                                        const CsvSettings& settings,
                                        std::string& rest);

// Visits the rows in `rest` and the remainder of the file.
absl::Status ReadCsvRows(InputFile& file, const CsvHeader& header,
                         std::string rest,
                         absl::FunctionRef<absl::Status(const CsvRows&)> visit);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_CSV_CSV_TABLE_H_
