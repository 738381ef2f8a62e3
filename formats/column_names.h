// Matching the names that users give to a table's columns.

#ifndef CROUPIER_FORMATS_COLUMN_NAMES_H_
#define CROUPIER_FORMATS_COLUMN_NAMES_H_

#include <span>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "formats/input.h"

namespace croupier::ingest {

// Returns a header cell without the differences that people introduce: letter
// case and outer spaces.
std::string ColumnName(std::string_view cell);

// Returns the error for a flag that names none of the input's columns.
absl::Status NoSuchColumn(const Settings& settings, std::string_view flag,
                          std::string_view name,
                          std::span<const std::string> columns);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_COLUMN_NAMES_H_
