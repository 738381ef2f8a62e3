// Reading several parts of one file.

#ifndef CROUPIER_FORMATS_FILES_RANGES_H_
#define CROUPIER_FORMATS_FILES_RANGES_H_

#include <arrow/buffer.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/status.h"
#include "formats/files/file.h"
#include "proto/locations.pb.h"

namespace croupier::ingest {

// A part of a file, and the memory that it is to be read into.
struct RangeRead {
  int64_t offset;
  int64_t size;
  char* out;
};

// Fills every range, or fails. Ranges that lie close together are read as one,
// and the requests to S3 are made in parallel.
absl::Status ReadRanges(const File& file, std::vector<RangeRead> ranges);

// Reads one range into memory from `pool`.
absl::StatusOr<std::shared_ptr<arrow::Buffer>> ReadRange(
    const File& file, const linked::Range& range, arrow::MemoryPool* pool);

inline linked::Range RangeOf(int64_t offset, int64_t size) {
  linked::Range range;
  range.set_offset(offset);
  range.set_size(size);
  return range;
}

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_FILES_RANGES_H_
