// What the tables of one ingest have in common.

#ifndef CROUPIER_FORMATS_TABLE_SURVEY_H_
#define CROUPIER_FORMATS_TABLE_SURVEY_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "formats/table/table.h"

namespace croupier::ingest {

// What is known about one column across all the tables.
struct Surveyed {
  // The column as it first appears with a type.
  Column column;
  // The field from GuessField, completed by what the values have shown.
  v1::Field field;
  std::string note;
  // Whether one value has a null inside it, or lists of different lengths side
  // by side.
  bool ragged = false;
  // If whole seconds cannot hold its times, the nanoseconds in a unit that can.
  int64_t tick_nanos = 0;
  // How many of the tables have the column.
  int64_t tables = 0;
};

// Finds columns by their exact names or, if that is unambiguous, in another
// letter case.
class NameIndex {
 public:
  void Add(const std::string& name);
  std::optional<size_t> Find(std::string_view name) const;
  bool HasExactly(std::string_view name) const { return exact_.contains(name); }

 private:
  size_t size_ = 0;
  absl::flat_hash_map<std::string, size_t> exact_;
  absl::flat_hash_map<std::string, std::optional<size_t>> loose_;
};

// Returns a table's columns in the order of the survey's. A column that the
// table lacks is absent, and those that the survey lacks come last.
absl::StatusOr<std::vector<Column>> AlignedColumns(
    const Table& table, const Settings& settings,
    const std::vector<Surveyed>& survey);

// Finds the columns and their types across all the tables. Reads the values
// only of columns whose nulls or extents the tables do not state.
absl::StatusOr<std::vector<Surveyed>> Survey(const Settings& settings,
                                             const Tables& tables);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_TABLE_SURVEY_H_
