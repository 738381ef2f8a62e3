// Reading one partition of a linked Parquet file.

#ifndef CROUPIER_FORMATS_READERS_PARQUET_RUNS_H_
#define CROUPIER_FORMATS_READERS_PARQUET_RUNS_H_

#include <list>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "formats/table/table.h"
#include "samples/partition.h"

namespace croupier::ingest {

// Keeps the footers that were parsed last. Thread-safe.
class ParquetRuns {
 public:
  // Returns a table of the partition's rows, which fetches and decodes only the
  // pages of the columns that are wanted. The file and the location must
  // outlive it.
  absl::StatusOr<Table> Open(const File& file, const linked::Location& location,
                             const ColumnSettings& flags);

  // A top-level column, and a scalar or text field of the very same type.
  struct FlatColumn {
    int leaf;
    const v1::Field* field;
  };

  // Returns a chunk for each column, whose memory is from Pool(). It returns
  // nullopt for columns or values that must take the way through Open.
  absl::StatusOr<std::optional<Partition>> ReadFlat(
      const File& file, const linked::Location& location,
      std::span<const FlatColumn> columns);

 private:
  struct Footer;

  absl::StatusOr<std::shared_ptr<const Footer>> FooterOf(
      const File& file, const linked::ParquetRun& run);

  absl::Mutex mutex_;
  // The most recently used footer comes first.
  std::list<std::shared_ptr<const Footer>> footers_ ABSL_GUARDED_BY(mutex_);
  int64_t bytes_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_READERS_PARQUET_RUNS_H_
