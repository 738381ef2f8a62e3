// Samples' values as JSON.

#ifndef CROUPIER_CLI_VALUES_H_
#define CROUPIER_CLI_VALUES_H_

#include <cstdint>

#include "cli/table.h"
#include "samples/sample_set.h"

namespace croupier::cli {

// Returns the tensor's element at `data`. NaN and the infinities are strings.
Json Element(v1::DType dtype, const char* data);

// Returns a sample's value as a scalar, a flat list of a tensor's elements,
// text, or bytes in base64.
Json Value(const FieldView& view, int64_t sample);

}  // namespace croupier::cli

#endif  // CROUPIER_CLI_VALUES_H_
