// What each column of a table becomes.

#ifndef CROUPIER_FORMATS_CSV_CSV_PLAN_H_
#define CROUPIER_FORMATS_CSV_CSV_PLAN_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "formats/csv/csv_profile.h"
#include "formats/input.h"

namespace croupier::ingest {

struct CsvColumn {
  std::string name;
  ColumnProfile profile;
};

struct CsvPlan {
  struct Source {
    // An index into the columns.
    size_t column;
    char decimal_mark = '.';
  };

  v1::Schema schema;
  std::optional<Source> key;
  std::optional<Source> label;
  // Whether to accept even a label that looks like a missing value, or like
  // another label.
  bool any_word_is_a_label = false;
  std::optional<Source> timestamp;
  std::optional<Source> weight;
  // For each of the schema's fields, its one column, or all the columns that
  // the field packs.
  std::vector<std::vector<Source>> fields;
};

// Plans the conversion. The profiles in `columns` must have seen every row of
// every file.
absl::StatusOr<CsvPlan> PlanCsv(const Settings& settings,
                                const std::vector<CsvColumn>& columns);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_CSV_CSV_PLAN_H_
