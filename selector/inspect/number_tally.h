#ifndef CROUPIER_SELECTOR_INSPECT_NUMBER_TALLY_H_
#define CROUPIER_SELECTOR_INSPECT_NUMBER_TALLY_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "proto/curator.pb.h"

namespace croupier {

// Up to this many numbers are all kept. A sample of more has from half as many
// to as many.
inline constexpr int64_t kMaxKeptNumbers = int64_t{1} << 17;

struct NumberSummary {
  v1::Distribution distribution;
  std::vector<v1::ColumnStats::Common> common;
  std::optional<int64_t> distinct;
};

// Sums up any amount of numbers in at most 4 MiB. The same calls always give
// the same summary. Its counts, extremes and mean cover every number. The rest
// is exact for the types of 8 and 16 bits, for up to kMaxKeptNumbers numbers,
// and for up to kMaxCountedValues different ones if each is counted.
class NumberTally {
 public:
  // `count_each` looks every number up in a hash table, which is too slow for
  // the elements of tensors.
  static std::unique_ptr<NumberTally> Make(v1::DType dtype, bool count_each);

  virtual ~NumberTally() = default;

  // Takes the memory of some numbers, which need not be aligned.
  virtual void Add(std::string_view numbers) = 0;
  virtual NumberSummary Summarize() const = 0;
};

}  // namespace croupier

#endif  // CROUPIER_SELECTOR_INSPECT_NUMBER_TALLY_H_
