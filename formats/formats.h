// The list of formats, and opening an input in any of them.

#ifndef CROUPIER_FORMATS_FORMATS_H_
#define CROUPIER_FORMATS_FORMATS_H_

#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "formats/input.h"

namespace croupier::ingest {

// Returns each format with the name that --format takes for it.
std::vector<std::pair<std::string, Format>> FormatNames();

// Opens the files that FindInput has put in the settings. Refuses settings that
// belong to another format. The settings must outlive the input.
absl::StatusOr<Input> OpenInput(const Settings& settings);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_FORMATS_H_
