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

// A column, over all the files.
struct Surveyed {
  // As the first file has it.
  Column column;
  // As from GuessField, with what the values have shown.
  v1::Field field;
  std::string note;
};

// Finds columns by their names or, where that leaves no doubt, in another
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

// A file's columns, in the order of the survey's.
absl::StatusOr<std::vector<Column>> AlignedColumns(
    const Table& table, const Settings& settings,
    const std::vector<Surveyed>& survey);

// Reads only those columns whose nulls or extents the files do not state.
absl::StatusOr<std::vector<Surveyed>> Survey(const Settings& settings,
                                             const TableOpener& open);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_TABLE_SURVEY_H_
