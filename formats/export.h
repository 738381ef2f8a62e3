#ifndef CROUPIER_FORMATS_EXPORT_H_
#define CROUPIER_FORMATS_EXPORT_H_

#include <cstdint>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "client/client.h"

namespace croupier::ingest {

// Writes a source, in the order of ingest, as a Parquet file that `croupier
// ingest` takes back with no flags. The file is written as PATH.partial, and
// replaces PATH once it is whole and synced. Returns the number of samples.
absl::StatusOr<int64_t> Export(const Client& client,
                               const v1::SourceInfo& source,
                               const std::string& path,
                               absl::FunctionRef<void(double done)> progress);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_EXPORT_H_
