#ifndef CROUPIER_FORMATS_TABLE_AS_TEXT_H_
#define CROUPIER_FORMATS_TABLE_AS_TEXT_H_

#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "formats/table/columns.h"

namespace croupier::ingest {

// Converts an array to large_utf8. Numbers and dates are written out, and
// lists, structs and maps become JSON. Bytes pass unchanged, so the result may
// not be valid UTF-8.
absl::StatusOr<ArrayPtr> AsText(const ArrayPtr& array);

// Returns a large_utf8 array with the nulls of `array`. For each other row,
// `write` adds the value to an empty string.
absl::StatusOr<ArrayPtr> BuildStrings(
    const arrow::Array& array,
    absl::FunctionRef<void(int64_t row, std::string&)> write);

// Returns whether each text that is not null is the JSON of a list or an
// object. Any other text may as well be meant as a string.
bool SpellsJson(const ArrayPtr& array);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_TABLE_AS_TEXT_H_
