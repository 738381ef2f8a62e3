#ifndef CROUPIER_FORMATS_KEY_FILE_H_
#define CROUPIER_FORMATS_KEY_FILE_H_

#include <functional>
#include <string>

#include "absl/status/status.h"
#include "formats/input.h"

namespace croupier::ingest {

// Reads a list of keys, and also their weights if `weighted` is set and the
// file has weights. The file is a table whose header names "key" and "weight",
// or has just those one or two columns. `given` may name the columns and the
// delimiter. `take` gets the keys and weights in order.
absl::Status ReadKeyFile(
    const File& file, bool weighted, Settings given,
    const std::function<absl::Status(const v1::Samples&)>& take);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_KEY_FILE_H_
