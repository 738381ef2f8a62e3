#include "selector/inspect/distribution.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "absl/numeric/int128.h"

namespace croupier {
namespace {

static_assert(std::numeric_limits<long double>::digits >= 64);

constexpr int kBins = 16;
constexpr std::array kPercents = {1, 5, 25, 50, 75, 95, 99};

// The bins of integers have a whole width, so that each covers equally many.
std::vector<double> EdgesOf(long double least, long double most,
                            bool integers) {
  const long double span = most - least + (integers ? 1 : 0);
  const long double width = integers ? std::ceil(span / kBins) : span / kBins;
  const int bins = integers ? static_cast<int>(std::ceil(span / width)) : kBins;
  std::vector<double> edges;
  for (int i = 0; i <= bins; ++i) {
    edges.push_back(
        static_cast<double>(i == bins && !integers ? most : least + i * width));
  }
  // Numbers that lie very close together leave some bins with no width.
  edges.erase(std::ranges::unique(edges).begin(), edges.end());
  if (edges.size() == 1) edges.push_back(edges[0]);
  return edges;
}

}  // namespace

int64_t ScaleCount(int64_t count, int64_t sampled, int64_t total) {
  return static_cast<int64_t>((absl::int128(count) * total + sampled / 2) /
                              sampled);
}

void AddSpread(const std::vector<CountedNumber>& numbers, long double least,
               long double most, bool integers,
               v1::Distribution& distribution) {
  // before[i] counts the numbers below numbers[i].
  std::vector<int64_t> before = {0};
  for (const CountedNumber& number : numbers)
    before.push_back(before.back() + number.count);
  const int64_t size = before.back();
  distribution.set_estimated(size < distribution.count());

  auto at_rank = [&](int64_t rank) {
    const auto next =
        std::ranges::upper_bound(before, std::min(rank, size - 1));
    return numbers[next - before.begin() - 1].value;
  };
  for (const int percent : kPercents) {
    const absl::int128 place = absl::int128(size - 1) * percent;
    const auto rank = static_cast<int64_t>(place / 100);
    const long double low = at_rank(rank);
    v1::Distribution::Quantile& quantile = *distribution.add_quantiles();
    quantile.set_fraction(percent / 100.0);
    quantile.set_value(static_cast<double>(
        low + (at_rank(rank + 1) - low) * static_cast<int>(place % 100) / 100));
  }

  const std::vector<double> edges = EdgesOf(least, most, integers);
  distribution.mutable_edges()->Add(edges.begin(), edges.end());
  int64_t binned = 0;
  for (size_t i = 1; i < edges.size(); ++i) {
    const auto end =
        std::ranges::partition_point(numbers, [&](const CountedNumber& number) {
          return i + 1 == edges.size() ||
                 static_cast<double>(number.value) < edges[i];
        });
    const int64_t below =
        ScaleCount(before[end - numbers.begin()], size, distribution.count());
    distribution.add_histogram(below - binned);
    binned = below;
  }
}

}  // namespace croupier
