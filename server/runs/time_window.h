#ifndef CROUPIER_SERVER_RUNS_TIME_WINDOW_H_
#define CROUPIER_SERVER_RUNS_TIME_WINDOW_H_

#include <array>
#include <optional>
#include <vector>

#include "absl/time/time.h"
#include "proto/croupier.pb.h"

namespace croupier {

// Where one rank's time went in about the last ten seconds that its readers
// have reported. The reports may hold any numbers. Not thread-safe.
class TimeWindow {
 public:
  // The seconds spent waiting, transforming and stepping.
  using Seconds = std::array<double, 3>;

  // Takes the totals in a reader's report. `previous` is that reader's own: it
  // starts empty, and Add keeps the reader's last sound totals there.
  void Add(const v1::TimeSplit& totals, std::optional<Seconds>& previous,
           absl::Time now);

  // Returns shares that add up to 1, or nothing if no time has been reported.
  std::optional<v1::TimeSplit> Shares() const;

  // Returns how many seconds the shares rest on.
  double Total() const;

 private:
  struct Slice {
    absl::Time time;
    Seconds seconds = {};
  };

  Seconds Sums() const;

  // The oldest slice is first.
  std::vector<Slice> slices_;
};

}  // namespace croupier

#endif  // CROUPIER_SERVER_RUNS_TIME_WINDOW_H_
