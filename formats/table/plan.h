// What each column becomes. Every kind of table is planned here, whether it
// comes from a file or from a program.

#ifndef CROUPIER_FORMATS_TABLE_PLAN_H_
#define CROUPIER_FORMATS_TABLE_PLAN_H_

#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "formats/table/survey.h"

namespace croupier::ingest {

// A plan refers to columns by their index in the survey.
struct Plan {
  v1::Schema schema;
  v1::PartitionRule partition_rule;
  std::optional<size_t> key;
  std::optional<size_t> label;
  // Whether to go by the names that the tables have for their classes.
  bool class_names = true;
  std::optional<size_t> timestamp;
  std::optional<size_t> weight;
  // The column of each of the schema's fields. nullopt marks the field that
  // holds the `joined` columns as one vector.
  std::vector<std::optional<size_t>> fields;
  std::vector<size_t> joined;
};

absl::StatusOr<Plan> MakePlan(const Settings& settings,
                              const std::vector<Surveyed>& survey);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_TABLE_PLAN_H_
