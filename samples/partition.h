// A partition in memory, and the stored form of its columns
// (docs/reference/format.md).

#ifndef CROUPIER_SAMPLES_PARTITION_H_
#define CROUPIER_SAMPLES_PARTITION_H_

#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "base/bytes.h"
#include "base/fingerprint.h"
#include "samples/column_set.h"
#include "samples/watch.h"

namespace croupier {

// Works out the values of a field of fixed size as they are dealt, where that
// is cheaper than holding them. Any thread may call it.
class RowWriter {
 public:
  virtual ~RowWriter() = default;
  // `out` need not be aligned.
  virtual void Write(int64_t row, char* out) const = 0;
};

// A view of one column of one partition. None of its pointers need be aligned.
struct Chunk {
  // Null if the column holds keys that count up from `first_key`, or if
  // `writer` makes it.
  const char* values = nullptr;
  int64_t first_key = 0;
  const RowWriter* writer = nullptr;
  // Where each sample's value ends, as uint32. Variable columns only.
  const char* ends = nullptr;
  // A null flag of one byte for each sample. Nullable columns only.
  const char* nulls = nullptr;

  // Returns the offset at which the value of `row` starts, which is also where
  // the previous row's value ends.
  int64_t Offset(const ColumnSpec& spec, int64_t row) const {
    if (!spec.variable) return row * spec.row_bytes;
    return row == 0 ? 0 : Load<uint32_t>(ends, row - 1);
  }

  int64_t Key(int64_t row) const {
    return values == nullptr ? first_key + row : Load<int64_t>(values, row);
  }

  // Copies a value of a field whose values all have `width` bytes.
  void CopyRow(int64_t row, int64_t width, char* out) const {
    if (writer != nullptr) return writer->Write(row, out);
    std::memcpy(out, values + row * width, width);
  }
};

// Turns `values` into the stored form of a chunk of `samples` samples.
void EncodeChunk(const ColumnSpec& spec, int64_t samples, std::string_view ends,
                 std::string_view nulls, std::string& values);

// Returns a view into `stored`. Fails with DATA_LOSS unless `stored` is well
// formed and holds at least `samples` samples. A chunk may hold more, since an
// append can extend the last partition.
absl::StatusOr<Chunk> DecodeChunk(const ColumnSpec& spec, int64_t samples,
                                  std::string_view stored);

// A chunk for each column of a ColumnSet, with the memory that they view.
struct Partition {
  std::vector<Chunk> chunks;
  std::vector<std::shared_ptr<const void>> memory;
  int64_t bytes = 0;
  // These watch the files that the partition was read from.
  std::vector<std::shared_ptr<const Watch>> watches;
};

// Returns `partition`, which has all of `columns` but the weights, with
// `weights` put in their place among its chunks.
std::shared_ptr<Partition> WithWeights(const Partition& partition,
                                       const ColumnSet& columns,
                                       const Chunk& weights);

// Hashes a partition's first `samples` samples, ignoring any that follow. For
// named labels, the names are hashed as well as the numbers.
Fingerprint HashSamples(const ColumnSet& columns, std::span<const Chunk> chunks,
                        int64_t samples,
                        std::span<const std::string> label_names);

}  // namespace croupier

#endif  // CROUPIER_SAMPLES_PARTITION_H_
