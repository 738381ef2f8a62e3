#ifndef CROUPIER_FORMATS_TABLE_CONVERTER_H_
#define CROUPIER_FORMATS_TABLE_CONVERTER_H_

#include <set>
#include <vector>

#include "absl/status/status.h"
#include "formats/table/plan.h"
#include "formats/vocabulary.h"

namespace croupier::ingest {

// What the tables of one pass share.
struct Conversion {
  const Settings& settings;
  const std::vector<Surveyed>& survey;
  const Plan& plan;
  const Sink& sink;
  Vocabulary& vocabulary;
  // The elements of the vector whose rounding the user has been told of.
  std::set<size_t>& rounded;
};

// Writes a sample for each of the table's rows. An error names the row, the
// column and the value.
absl::Status ConvertTable(const Table& table, const Conversion& conversion);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_TABLE_CONVERTER_H_
