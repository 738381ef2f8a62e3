#ifndef CROUPIER_FORMATS_READERS_PARQUET_H_
#define CROUPIER_FORMATS_READERS_PARQUET_H_

#include "absl/status/statusor.h"
#include "formats/table/table.h"

namespace croupier::ingest {

// Opens Parquet files. The settings must outlive the tables.
absl::StatusOr<TableOpener> OpenParquet(const Settings& settings);

// Returns the relative paths of the files that a "_metadata" file lists.
absl::StatusOr<std::set<std::string>> FilesInSummary(const File& summary);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_READERS_PARQUET_H_
