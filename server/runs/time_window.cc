#include "server/runs/time_window.h"

#include <algorithm>
#include <utility>

namespace croupier {
namespace {

constexpr double kSpanSeconds = 10;
// Reports that come closer together share a slice, which bounds the memory.
constexpr absl::Duration kSlice = absl::Milliseconds(500);
// A caller that gives its own times may do so only between long steps, so the
// last shares stand for a while. After this long they would mislead.
constexpr absl::Duration kStale = absl::Minutes(1);
// This is some thirty years.
constexpr double kMostSeconds = 1e9;

double Sum(const TimeWindow::Seconds& seconds) {
  return seconds[0] + seconds[1] + seconds[2];
}

// A NaN fails both comparisons.
bool IsSound(double seconds) { return seconds >= 0 && seconds <= kMostSeconds; }

}  // namespace

void TimeWindow::Add(const v1::TimeSplit& totals,
                     std::optional<Seconds>& previous, absl::Time now) {
  if (!slices_.empty() && (now - slices_.back().time > kStale ||
                           slices_.back().time - now > kStale)) {
    slices_.clear();
  }
  Seconds added = {totals.waiting(), totals.transforming(), totals.stepping()};
  if (!std::ranges::all_of(added, IsSound)) return;
  if (const std::optional<Seconds> before = std::exchange(previous, added)) {
    for (size_t i = 0; i < added.size(); ++i)
      added[i] = std::max(0.0, added[i] - (*before)[i]);
  } else if (Sum(added) > kSpanSeconds) {
    // The reader is older than the server's memory of it, so its totals say
    // little about the present.
    return;
  }
  const double sum = Sum(added);
  if (sum == 0) return;
  std::erase_if(slices_, [&](const Slice& slice) {
    return now - slice.time >= absl::Seconds(kSpanSeconds);
  });
  if (slices_.empty() || now - slices_.back().time >= kSlice)
    slices_.push_back({now});
  // No report weighs more than a whole window.
  const double scale = sum > kSpanSeconds ? kSpanSeconds / sum : 1;
  for (size_t i = 0; i < added.size(); ++i)
    slices_.back().seconds[i] += added[i] * scale;
}

TimeWindow::Seconds TimeWindow::Sums() const {
  Seconds sums = {};
  for (const Slice& slice : slices_) {
    for (size_t i = 0; i < sums.size(); ++i) sums[i] += slice.seconds[i];
  }
  return sums;
}

double TimeWindow::Total() const { return Sum(Sums()); }

std::optional<v1::TimeSplit> TimeWindow::Shares() const {
  const Seconds sums = Sums();
  const double total = Sum(sums);
  if (total == 0) return std::nullopt;
  v1::TimeSplit shares;
  shares.set_waiting(sums[0] / total);
  shares.set_transforming(sums[1] / total);
  shares.set_stepping(sums[2] / total);
  return shares;
}

}  // namespace croupier
