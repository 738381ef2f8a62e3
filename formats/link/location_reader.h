#ifndef CROUPIER_FORMATS_LINK_LOCATION_READER_H_
#define CROUPIER_FORMATS_LINK_LOCATION_READER_H_

#include <memory>
#include <optional>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "formats/files/file.h"
#include "formats/files/roots.h"
#include "proto/locations.pb.h"
#include "samples/partition.h"

namespace croupier::ingest {

class ParquetRuns;

// Reads the fields of linked partitions from their files. Thread-safe.
class LocationReader {
 public:
  // The reads together hold at most `most_bytes` to decode, and one that needs
  // more fails.
  LocationReader(Roots roots, int64_t most_bytes);
  ~LocationReader();

  const Roots& roots() const { return roots_; }
  int64_t most_bytes() const { return most_bytes_; }

  // Returns a chunk for each field of `columns`, in all of the location's rows
  // or in one. `schema` is the dataset's. An error names the file. It is
  // FAILED_PRECONDITION if the file has changed or gone, and DATA_LOSS if the
  // file is damaged. The reader must outlive the partition's watches.
  absl::StatusOr<Partition> Read(const linked::Recipe& recipe,
                                 const linked::Location& location,
                                 const v1::Schema& schema,
                                 const ColumnSet& columns,
                                 std::optional<int> row = std::nullopt) const;

 private:
  absl::StatusOr<Partition> ReadFields(const linked::Recipe& recipe,
                                       const linked::Location& location,
                                       const v1::Schema& schema,
                                       const std::vector<int>& fields) const;

  // Waits until `bytes` are free, and decodes the fields within them.
  absl::StatusOr<Partition> DecodeWithin(int64_t bytes, const File& file,
                                         const linked::Recipe& recipe,
                                         const linked::Location& location,
                                         const v1::Schema& schema,
                                         const std::vector<int>& fields) const;

  const Roots roots_;
  const int64_t most_bytes_;
  const std::unique_ptr<ParquetRuns> parquet_;

  // Reads get their memory in the order in which they came.
  mutable absl::Mutex turn_ ABSL_ACQUIRED_BEFORE(mutex_);
  mutable absl::Mutex mutex_;
  mutable int64_t reserved_ ABSL_GUARDED_BY(mutex_) = 0;
};

// Returns the hash of one field's values in the rows from `first` to `end`.
uint64_t ChecksumOf(const ColumnSpec& spec, const Chunk& chunk, int64_t first,
                    int64_t end);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_LINK_LOCATION_READER_H_
