#ifndef CROUPIER_FORMATS_FORMATS_H_
#define CROUPIER_FORMATS_FORMATS_H_

#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "formats/input.h"

namespace croupier::ingest {

// By the names that --format takes.
std::vector<std::pair<std::string, Format>> FormatNames();

// Opens the files that FindInput has put in the settings. It refuses settings
// of another format. The settings outlive the input.
absl::StatusOr<Input> OpenInput(const Settings& settings);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_FORMATS_H_
