#ifndef CROUPIER_FORMATS_READERS_JSON_ROWS_H_
#define CROUPIER_FORMATS_READERS_JSON_ROWS_H_

#include <simdjson.h>

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "formats/files/input_file.h"

namespace croupier::ingest {

// Visits the object on each line that is not blank, while `visit` returns true.
// The object lasts only for the visit. An error names the line.
using ObjectVisitor = absl::FunctionRef<absl::StatusOr<bool>(
    simdjson::dom::object, int64_t line, int64_t bytes)>;
absl::Status ForEachObject(InputFile& file, ObjectVisitor visit);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_READERS_JSON_ROWS_H_
