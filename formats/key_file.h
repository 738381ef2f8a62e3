#ifndef CROUPIER_FORMATS_KEY_FILE_H_
#define CROUPIER_FORMATS_KEY_FILE_H_

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "formats/input.h"

namespace croupier::ingest {

// Reads a list of keys, and also their weights if `weighted` is set and the
// file has weights. The file is a table whose header names "key" and "weight",
// or has just those one or two columns. `given` may name the columns and the
// delimiter. `take` gets the keys and weights in order.
absl::Status ReadKeyFile(
    const File& file, bool weighted, Settings given,
    const std::function<absl::Status(const v1::Samples&)>& take);

// Reads a list of text ids in the same way, without the spaces around them. The
// file has an id on each line, or is a table with a column that is named
// `field`, "id" or "key". The weights are empty, or one for each id.
struct ListedIds {
  std::vector<std::string> ids;
  std::vector<float> weights;
};
absl::StatusOr<ListedIds> ReadIdFile(const File& file, std::string_view field,
                                     bool weighted, Settings given);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_KEY_FILE_H_
