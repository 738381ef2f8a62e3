// Decompressing xz, for which Arrow has no codec.

#ifndef CROUPIER_FORMATS_FILES_XZ_H_
#define CROUPIER_FORMATS_FILES_XZ_H_

#include <arrow/io/interfaces.h>

#include <memory>

namespace croupier::ingest {

// Returns the contents of one or more xz streams. A read fails on damage, and
// on a dictionary larger than kMaxXzBytes.
std::shared_ptr<arrow::io::InputStream> ThroughXz(
    std::shared_ptr<arrow::io::InputStream> stored);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_FILES_XZ_H_
