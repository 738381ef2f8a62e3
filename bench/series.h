#ifndef CROUPIER_BENCH_SERIES_H_
#define CROUPIER_BENCH_SERIES_H_

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"

namespace croupier {

// One figure, measured in several rounds.
class Series {
 public:
  void Add(double value) {
    values_.insert(std::ranges::upper_bound(values_, value), value);
  }
  double median() const { return values_[values_.size() / 2]; }

  std::string Describe(double unit) const {
    return absl::StrFormat("%.3g (%.3g to %.3g)", median() / unit,
                           values_.front() / unit, values_.back() / unit);
  }

 private:
  std::vector<double> values_;
};

}  // namespace croupier

#endif  // CROUPIER_BENCH_SERIES_H_
