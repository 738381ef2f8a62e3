#ifndef CROUPIER_FORMATS_READERS_JSON_ROWS_H_
#define CROUPIER_FORMATS_READERS_JSON_ROWS_H_

#include <simdjson.h>

#include <cstdint>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "formats/files/input_file.h"

namespace croupier::ingest {

// Visits the object on each line that is not blank or, if the file is one
// array, each of the array's items. It goes on while `visit` returns true. The
// object lasts only for the visit. `place` is as in "line 7" or "item 7".
using ObjectVisitor = absl::FunctionRef<absl::StatusOr<bool>(
    simdjson::dom::object, const std::string& place, int64_t bytes)>;
absl::Status ForEachObject(InputFile& file, ObjectVisitor visit);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_READERS_JSON_ROWS_H_
