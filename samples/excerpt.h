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

// Makes a partition in memory from chosen rows of others, one at a time.
class ExcerptBuilder {
 public:
  struct Move {
    uint32_t from;
    uint32_t to;
  };

  // `columns` outlives this.
  ExcerptBuilder(const ColumnSet& columns, int64_t rows);

  // Over all calls, each row of the excerpt is moved to once.
  void Take(const Partition& partition, std::span<const Move> moves);

  // RESOURCE_EXHAUSTED if a variable column is past 4 GiB.
  absl::StatusOr<std::shared_ptr<const Partition>> Finish() &&;

 private:
  struct Column {
    std::shared_ptr<char[]> values;
    std::shared_ptr<char[]> nulls;
    // A variable column's values as they came, and where each row's lies.
    std::string staged;
    std::vector<std::pair<size_t, size_t>> spans;
  };

  const ColumnSet& columns_;
  const int64_t rows_;
  std::vector<Column> built_;
};

}  // namespace croupier

#endif  // CROUPIER_SAMPLES_EXCERPT_H_
