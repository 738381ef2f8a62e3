#ifndef CROUPIER_STORAGE_ANNOTATIONS_ROW_SPOOL_H_
#define CROUPIER_STORAGE_ANNOTATIONS_ROW_SPOOL_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "base/limits.h"
#include "storage/rocks/sorter.h"

namespace croupier {

// Sorts any amount of bytes by their samples' numbers, in bounded memory, on
// disk if there are many. Not thread-safe.
class RowSpool {
 public:
  explicit RowSpool(Database& database, int64_t in_memory = 16 * kMiB);
  ~RowSpool();

  absl::Status Add(int64_t sample, std::string_view row);
  // Visits the rows in order of sample. Call it once, after the last Add.
  absl::Status Drain(
      absl::FunctionRef<absl::Status(int64_t sample, std::string_view row)>
          visit);

 private:
  absl::StatusOr<std::string_view> Fetch(int64_t offset, int64_t size);

  Database& database_;
  const int64_t in_memory_;
  // Each record has a sample, and its row's offset and size.
  Sorter index_;

  // The file has the first `spilled_` bytes, and `tail_` the rest.
  std::string path_;
  std::unique_ptr<rocksdb::WritableFile> writing_;
  std::unique_ptr<rocksdb::RandomAccessFile> reading_;
  int64_t spilled_ = 0;
  std::string tail_;

  // The part of the file that was read last.
  std::string window_;
  int64_t window_offset_ = 0;
};

}  // namespace croupier

#endif  // CROUPIER_STORAGE_ANNOTATIONS_ROW_SPOOL_H_
