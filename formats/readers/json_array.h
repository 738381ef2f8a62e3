// Cutting a JSON array of any size into its items.

#ifndef CROUPIER_FORMATS_READERS_JSON_ARRAY_H_
#define CROUPIER_FORMATS_READERS_JSON_ARRAY_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "formats/files/input_file.h"

namespace croupier::ingest {

// Like ForEachLine, but visits the text of each item of the file's one array.
// `start` must hold the opening bracket. The items' own syntax is not checked.
absl::Status ForEachItem(InputFile& file,
                         absl::FunctionRef<absl::StatusOr<bool>(
                             std::string_view item, int64_t number)>
                             visit,
                         std::string start);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_READERS_JSON_ARRAY_H_
