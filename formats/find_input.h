#ifndef CROUPIER_FORMATS_FIND_INPUT_H_
#define CROUPIER_FORMATS_FIND_INPUT_H_

#include <span>
#include <string>

#include "absl/status/status.h"
#include "formats/input.h"

namespace croupier::ingest {

// Fills `settings.files` from the names that the user gave, replacing each
// folder by its files, and settles the files' format.
absl::Status FindInput(std::span<const std::string> names,
                       std::span<const std::string> labels_names,
                       Settings& settings);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_FIND_INPUT_H_
