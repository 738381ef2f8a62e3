// The three layouts of Modyn's storage. A sample has a label, the field "data",
// and its file's time of change as its timestamp. The files are read in order
// of those times.

#ifndef CROUPIER_FORMATS_RAW_MODYN_H_
#define CROUPIER_FORMATS_RAW_MODYN_H_

#include "absl/status/statusor.h"
#include "formats/input.h"

namespace croupier::ingest {

// Adds the data files of a folder and its subfolders to the settings.
absl::Status AddModynFolder(const File& folder, Settings& settings);

// Opens files that are one sample each, with the label in a file beside them.
absl::StatusOr<Input> OpenModynFiles(const Settings& settings);
// Opens files in which a sample is a line without the label's cell. Quotes are
// ordinary characters.
absl::StatusOr<Input> OpenModynCsv(const Settings& settings);
// Opens files of fixed-size records that each start with an unsigned label.
absl::StatusOr<Input> OpenModynBinary(const Settings& settings);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_RAW_MODYN_H_
