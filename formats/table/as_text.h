#ifndef CROUPIER_FORMATS_TABLE_AS_TEXT_H_
#define CROUPIER_FORMATS_TABLE_AS_TEXT_H_

#include "absl/status/statusor.h"
#include "formats/table/columns.h"

namespace croupier::ingest {

// A large_utf8 array: numbers and dates as they are written, and lists, structs
// and maps as JSON. Bytes pass as they are, so it may not be UTF-8.
absl::StatusOr<ArrayPtr> AsText(const ArrayPtr& array);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_TABLE_AS_TEXT_H_
