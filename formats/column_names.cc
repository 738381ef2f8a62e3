#include "formats/column_names.h"

#include <algorithm>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "base/status.h"
#include "base/text.h"
#include "formats/cells.h"

namespace croupier::ingest {

std::string ColumnName(std::string_view cell) {
  return absl::AsciiStrToLower(Trim(cell));
}

absl::Status NoSuchColumn(const Settings& settings, std::string_view flag,
                          std::string_view name,
                          std::span<const std::string> columns) {
  std::vector<std::string> shown(std::min<size_t>(columns.size(), 20));
  std::ranges::transform(columns.first(shown.size()), shown.begin(), Quote);
  return Invalid(
      flag, " ", Quote(name), " is not among the columns of ",
      settings.files.empty() ? "the input" : Quote(settings.files[0].name),
      ": ", absl::StrJoin(shown, ", "),
      shown.size() < columns.size() ? ", ..." : "");
}

}  // namespace croupier::ingest
