// Values that make no tensor, as the strings of an encoded field.

#ifndef CROUPIER_FORMATS_TABLE_ENCODINGS_H_
#define CROUPIER_FORMATS_TABLE_ENCODINGS_H_

#include "absl/status/statusor.h"
#include "formats/table/columns.h"

namespace croupier::ingest {

// Converts a bare array to text or bytes in the encoding. An array that is text
// or bytes already, and any array for PLAIN, is returned as it is. `dtype` is
// the type of the elements for NPY.
absl::StatusOr<ArrayPtr> Encode(const ArrayPtr& array, v1::DType dtype,
                                v1::Field::Encoding encoding);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_TABLE_ENCODINGS_H_
