// Which of a folder's files are its data, and in what format.

#ifndef CROUPIER_FORMATS_FOLDER_INPUT_H_
#define CROUPIER_FORMATS_FOLDER_INPUT_H_

#include <optional>
#include <string_view>

#include "absl/status/status.h"
#include "formats/input.h"

namespace croupier::ingest {

// Returns the format that a name's ending stands for.
std::optional<Format> FormatByName(std::string_view name);

// Returns whether the name has an ending that a folder's notes and settings
// files have too.
bool MayBeNotes(std::string_view name);

// Adds the folder's data files to the settings, and sets the format if there is
// none yet. A folder of images is added as it is.
absl::Status AddFolder(const File& folder, Settings& settings);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_FOLDER_INPUT_H_
