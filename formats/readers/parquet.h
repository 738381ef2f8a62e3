#ifndef CROUPIER_FORMATS_READERS_PARQUET_H_
#define CROUPIER_FORMATS_READERS_PARQUET_H_

#include "absl/status/statusor.h"
#include "formats/input.h"

namespace croupier::ingest {

// Opens Parquet files. The settings must outlive the input.
absl::StatusOr<Input> OpenParquet(const Settings& settings);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_READERS_PARQUET_H_
