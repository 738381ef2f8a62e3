#include "server/runs/slowest.h"

#include <algorithm>
#include <vector>

namespace croupier {
namespace {

// A rank that has reported for less time than this is not compared.
constexpr double kLeastSeconds = 3;
// A rate is clearly lower if it is under this part of another, and has cost
// more steps than the moments of the reports and a loader's buffers explain.
constexpr double kLowerRate = 0.8;
constexpr double kLostSteps = 4;
// A share of the time is clearly larger if it exceeds another by this much.
constexpr double kLargerShare = 0.1;

using Ranks = std::vector<const Pace*>;

double Rate(const Pace* pace) { return pace->steps / pace->seconds; }
double DataShare(const Pace* pace) { return *pace->data_share; }

bool ClearlySlower(const Pace* one, const Pace* other) {
  return Rate(one) < kLowerRate * Rate(other) &&
         (Rate(other) - Rate(one)) * std::min(one->seconds, other->seconds) >
             kLostSteps;
}

}  // namespace

std::optional<int64_t> FindSlowest(std::span<const Pace> ranks) {
  Ranks by_rate;
  for (const Pace& pace : ranks) {
    if (pace.seconds >= kLeastSeconds) by_rate.push_back(&pace);
  }
  if (by_rate.size() < 2) return std::nullopt;
  std::ranges::stable_sort(by_rate, {}, Rate);
  // Each comparison is with the median of the other ranks, since the extremes
  // of many ranks differ by chance.
  const Pace* typical = by_rate[(by_rate.size() + 1) / 2];
  for (const Pace* pace : by_rate) {
    if (pace->behind && ClearlySlower(pace, typical)) return pace->rank;
  }

  Ranks by_wait = by_rate;
  std::erase_if(by_wait, [](const Pace* pace) { return !pace->data_share; });
  if (by_wait.size() < 2) return std::nullopt;
  std::ranges::stable_sort(by_wait, std::ranges::greater(), DataShare);
  const Pace* starved = by_wait.front();
  typical = by_wait[(by_wait.size() + 1) / 2];
  // A rank that outruns another waits for data because it is fast.
  if (DataShare(starved) < DataShare(typical) + kLargerShare ||
      ClearlySlower(by_rate.front(), starved)) {
    return std::nullopt;
  }
  return starved->rank;
}

}  // namespace croupier
