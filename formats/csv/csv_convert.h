#ifndef CROUPIER_FORMATS_CSV_CSV_CONVERT_H_
#define CROUPIER_FORMATS_CSV_CSV_CONVERT_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "formats/csv/csv_plan.h"
#include "formats/csv/csv_table.h"
#include "formats/vocabulary.h"

namespace croupier::ingest {

// Turns the rows of one pass over the files into samples. The constructor's
// arguments must outlive the converter.
class CsvConverter {
 public:
  CsvConverter(const Settings& settings, const std::vector<CsvColumn>& columns,
               const CsvPlan& plan, const Sink& sink);

  // Converts the rows and writes them to the sink. Their cells must be in the
  // order of `columns`. An error names the row, the column and the value.
  absl::Status Write(const CsvRows& rows);

 private:
  // Calls `take` with each cell of a column, and its row's index.
  template <typename Take>
  absl::Status ForEachCell(const CsvRows& rows, CsvPlan::Source source,
                           Take take) const;

  absl::Status AddRoles(const CsvRows& rows, v1::Samples& samples);
  absl::StatusOr<int64_t> Label(std::string_view cell, char decimal_mark);
  absl::Status AddField(const CsvRows& rows, int index,
                        v1::Column& column) const;

  const ColumnSettings& settings_;
  const std::vector<CsvColumn>& columns_;
  const CsvPlan& plan_;
  const Sink& sink_;
  Vocabulary vocabulary_;
};

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_CSV_CSV_CONVERT_H_
