#ifndef CROUPIER_SELECTOR_FILTER_FILTER_H_
#define CROUPIER_SELECTOR_FILTER_FILTER_H_

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "samples/partition.h"

namespace croupier {

namespace filter {
class Condition;
}  // namespace filter

// A condition in SQL on a source's columns (docs/reference/filters.md). It
// never changes, so any thread may use it.
class Filter {
 public:
  // Fails with INVALID_ARGUMENT, saying where in `text` the mistake is. The
  // filter keeps no reference to the arguments.
  static absl::StatusOr<std::shared_ptr<const Filter>> Parse(
      std::string_view text, const v1::Schema& schema,
      std::span<const std::string> label_names);

  ~Filter();

  // Returns the only columns that the filter reads.
  const ColumnSet& columns() const { return columns_; }

  // Keeps those of `rows` for which the condition is TRUE. `read` has a chunk
  // for each of columns(). The rows are ascending and less than `size`, which
  // is the number of the partition's rows that count.
  void Keep(const Partition& read, int64_t size,
            std::vector<uint32_t>& rows) const;

 private:
  Filter(ColumnSet columns, std::unique_ptr<const filter::Condition> condition);

  const ColumnSet columns_;
  const std::unique_ptr<const filter::Condition> condition_;
};

}  // namespace croupier

#endif  // CROUPIER_SELECTOR_FILTER_FILTER_H_
