#ifndef CROUPIER_FORMATS_RAW_IDX_H_
#define CROUPIER_FORMATS_RAW_IDX_H_

#include <string_view>

#include "absl/status/statusor.h"
#include "formats/input.h"

namespace croupier::ingest {

// Whether a file's first four bytes are those of an IDX file.
bool IsIdxMagic(std::string_view magic);

// Opens IDX files, the format of MNIST. Each item becomes the field "image".
// The settings must outlive the input.
absl::StatusOr<Input> OpenIdx(const Settings& settings);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_RAW_IDX_H_
