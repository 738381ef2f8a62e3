#ifndef CROUPIER_FORMATS_LINK_LOCATION_READER_H_
#define CROUPIER_FORMATS_LINK_LOCATION_READER_H_

#include <memory>
#include <optional>

#include "absl/status/statusor.h"
#include "formats/files/roots.h"
#include "proto/locations.pb.h"
#include "samples/partition.h"

namespace croupier::ingest {

class ParquetRuns;

// Reads the fields of linked partitions from their files. Thread-safe.
class LocationReader {
 public:
  // One read fails rather than take more than about `most_bytes` to decode.
  LocationReader(Roots roots, int64_t most_bytes);
  ~LocationReader();

  const Roots& roots() const { return roots_; }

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

  const Roots roots_;
  const int64_t most_bytes_;
  const std::unique_ptr<ParquetRuns> parquet_;
};

// Returns the hash of one field's values in the rows from `first` to `end`.
uint64_t ChecksumOf(const ColumnSpec& spec, const Chunk& chunk, int64_t first,
                    int64_t end);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_LINK_LOCATION_READER_H_
