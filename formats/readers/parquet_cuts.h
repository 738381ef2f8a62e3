#ifndef CROUPIER_FORMATS_READERS_PARQUET_CUTS_H_
#define CROUPIER_FORMATS_READERS_PARQUET_CUTS_H_

#include <parquet/file_reader.h>

#include "absl/status/statusor.h"
#include "formats/table/table.h"

namespace croupier::ingest {

// Cuts a Parquet file into runs of pages where it has a page index, and
// otherwise into row groups. It reads only the footer and that index. May throw
// as Parquet's library does.
absl::StatusOr<FileLayout> CutParquet(const v1::PartitionRule& rule,
                                      const File& file,
                                      parquet::ParquetFileReader& reader,
                                      const arrow::Schema& schema);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_READERS_PARQUET_CUTS_H_
