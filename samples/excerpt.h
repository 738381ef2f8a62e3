#ifndef CROUPIER_SAMPLES_EXCERPT_H_
#define CROUPIER_SAMPLES_EXCERPT_H_

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "samples/partition.h"

namespace croupier {

// Builds a partition in memory from chosen rows of other partitions, which it
// takes one partition at a time.
class ExcerptBuilder {
 public:
  struct Move {
    uint32_t from;
    uint32_t to;
  };

  // `columns` must outlive the builder.
  ExcerptBuilder(const ColumnSet& columns, int64_t rows);

  // Copies row `from` of the partition to row `to` of the excerpt, for each
  // move. Over all calls, each row of the excerpt must be filled exactly once.
  void Take(const Partition& partition, std::span<const Move> moves);

  // Fails with RESOURCE_EXHAUSTED if a variable column is larger than 4 GiB.
  absl::StatusOr<std::shared_ptr<const Partition>> Finish() &&;

 private:
  struct Column {
    std::shared_ptr<char[]> values;
    std::shared_ptr<char[]> nulls;
    // A variable column's values in order of arrival, and the offset and size
    // of each row's value among them.
    std::string staged;
    std::vector<std::pair<size_t, size_t>> spans;
  };

  const ColumnSet& columns_;
  const int64_t rows_;
  std::vector<Column> built_;
  std::vector<std::shared_ptr<const Watch>> watches_;
};

}  // namespace croupier

#endif  // CROUPIER_SAMPLES_EXCERPT_H_
