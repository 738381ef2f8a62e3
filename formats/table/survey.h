// What the files of one ingest have in common.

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

// What is known about one column across all the files.
struct Surveyed {
  // The column as the first file has it.
  Column column;
  // The field from GuessField, completed by what the values have shown.
  v1::Field field;
  std::string note;
};

// Finds columns by their exact names or, if that is unambiguous, in another
// letter case.
class NameIndex {
 public:
  void Add(const std::string& name);
  std::optional<size_t> Find(std::string_view name) const;

 private:
  size_t size_ = 0;
  absl::flat_hash_map<std::string, size_t> exact_;
  absl::flat_hash_map<std::string, std::optional<size_t>> loose_;
};

// Returns a file's columns in the order of the survey's columns.
absl::StatusOr<std::vector<Column>> AlignedColumns(
    const Table& table, const Settings& settings,
    const std::vector<Surveyed>& survey);

// Finds the columns and their types across all the files. Reads the values only
// of columns whose nulls or extents the files do not state.
absl::StatusOr<std::vector<Surveyed>> Survey(const Settings& settings,
                                             const TableOpener& open);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_TABLE_SURVEY_H_
