#ifndef CROUPIER_FORMATS_TABLE_AS_TEXT_H_
#define CROUPIER_FORMATS_TABLE_AS_TEXT_H_

#include "absl/status/statusor.h"
#include "formats/table/columns.h"

namespace croupier::ingest {

// Converts an array to large_utf8. Numbers and dates are written out, and
// lists, structs and maps become JSON. Bytes pass unchanged, so the result may
// not be valid UTF-8.
absl::StatusOr<ArrayPtr> AsText(const ArrayPtr& array);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_TABLE_AS_TEXT_H_
