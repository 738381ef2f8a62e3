#ifndef CROUPIER_FORMATS_CSV_CSV_ARRAYS_H_
#define CROUPIER_FORMATS_CSV_CSV_ARRAYS_H_

#include <cstdint>
#include <span>
#include <string_view>

#include "absl/status/statusor.h"
#include "formats/csv/csv_types.h"
#include "formats/table/columns.h"

namespace croupier::ingest {

// Reads cells as the column's type. `rows` has their rows' numbers, for errors.
absl::StatusOr<ArrayPtr> ArrayOfCells(const CsvColumn& column,
                                      std::span<const std::string_view> cells,
                                      std::span<const int64_t> rows);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_CSV_CSV_ARRAYS_H_
