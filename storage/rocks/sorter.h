#ifndef CROUPIER_STORAGE_ROCKS_SORTER_H_
#define CROUPIER_STORAGE_ROCKS_SORTER_H_

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <queue>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace rocksdb {
class RandomAccessFile;
class WritableFile;
}  // namespace rocksdb

namespace croupier {

class Database;

// Sorts any number of records in bounded memory, on disk if they are many.
class Sorter {
 public:
  // Records are ordered by their first number.
  using Record = std::array<int64_t, 3>;

  // Yields the records in order. A reader must not outlive its sorter.
  class Reader {
   public:
    // Returns nullopt after the last record.
    absl::StatusOr<std::optional<Record>> Next();

   private:
    friend class Sorter;
    // A sorted part of the file. `block` has its next records, in reverse
    // order.
    struct Stretch {
      int64_t next;
      int64_t end;
      std::vector<Record> block;
    };
    using Head = std::pair<int64_t, size_t>;

    explicit Reader(const Sorter& sorter) : sorter_(&sorter) {}
    absl::Status Refill(size_t index);

    const Sorter* sorter_;
    size_t next_in_memory_ = 0;
    std::vector<Stretch> stretches_;
    std::priority_queue<Head, std::vector<Head>, std::greater<>> heads_;
  };

  explicit Sorter(Database& database, int64_t in_memory = int64_t{1} << 20);
  ~Sorter();

  absl::Status Add(const Record& record);
  // Call it once, after the last Add and before any Read.
  absl::Status Finish();
  absl::StatusOr<Reader> Read() const;

 private:
  absl::Status Spill();

  Database& database_;
  const int64_t in_memory_;
  std::vector<Record> records_;

  // The file at this path has sorted stretches of `in_memory_` records. The
  // last stretch may be shorter.
  std::string path_;
  std::unique_ptr<rocksdb::WritableFile> writing_;
  std::unique_ptr<rocksdb::RandomAccessFile> reading_;
  int64_t spilled_ = 0;
};

}  // namespace croupier

#endif  // CROUPIER_STORAGE_ROCKS_SORTER_H_
