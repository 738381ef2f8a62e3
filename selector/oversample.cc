#include "selector/oversample.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <ranges>
#include <tuple>
#include <vector>

#include "absl/numeric/int128.h"
#include "order/permutation.h"

namespace croupier {
namespace {

// This tag keeps the key that breaks ties apart from those of the other draws.
constexpr uint64_t kTie = 9;

// Returns whole numbers in proportion to the classes' shares. All that follows
// from them is exact, so the last bits of a library's pow hardly ever matter.
Counts WeightsOf(const Counts& counts, int64_t most, double temperature) {
  if (temperature == 1) return counts;
  Counts weights = counts;
  for (int64_t& weight : std::views::values(weights)) {
    const double part = static_cast<double>(weight) / static_cast<double>(most);
    weight = std::llround(std::ldexp(std::pow(part, 1 / temperature), 40));
  }
  return weights;
}

// Gives each class its exact share rounded down, and then one more to those
// that have lost the most by that.
Counts Apportion(Counts weights, int64_t size, uint64_t seed) {
  const int64_t total = Total(weights);
  std::vector<std::tuple<int64_t, uint64_t, int64_t>> remainders;
  remainders.reserve(weights.size());
  int64_t spare = size;
  for (auto& [value, share] : weights) {
    const absl::int128 exact = absl::int128(share) * size;
    share = static_cast<int64_t>(exact / total);
    spare -= share;
    remainders.emplace_back(static_cast<int64_t>(exact % total),
                            HashKey({kTie, seed, static_cast<uint64_t>(value)}),
                            value);
  }
  std::ranges::sort(remainders, std::greater());
  for (int64_t i = 0; i < spare; ++i) ++weights[std::get<2>(remainders[i])];
  return weights;
}

}  // namespace

Counts ClassSizes(const Counts& counts, std::optional<int64_t> size,
                  double temperature, uint64_t seed) {
  if (counts.empty()) return {};
  const int64_t most = std::ranges::max(std::views::values(counts));
  Counts sizes = WeightsOf(counts, most, temperature);
  if (size) return Apportion(std::move(sizes), *size, seed);
  const int64_t heaviest = std::ranges::max(std::views::values(sizes));
  for (auto& [value, share] : sizes) {
    const absl::int128 nearest =
        (absl::int128(share) * most + heaviest / 2) / heaviest;
    share = std::max(static_cast<int64_t>(nearest), counts.at(value));
  }
  return sizes;
}

Draw DrawRepeating(By by, const Counts& counts, const Counts& sizes) {
  Draw draw = {.by = by, .shares = Shares()};
  for (const auto& [value, have] : counts) {
    const int64_t size = sizes.at(value);
    (*draw.shares)[value] = {
        .have = have, .take = size % have, .copies = size / have};
  }
  return draw;
}

}  // namespace croupier
