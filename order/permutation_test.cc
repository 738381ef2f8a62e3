#include "order/permutation.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <random>

#include "base/testing.h"

namespace croupier {
namespace {

std::vector<int64_t> Values(int64_t size, uint64_t key) {
  std::vector<int64_t> values(size);
  std::iota(values.begin(), values.end(), 0);
  Permutation(size, key).ApplyAll(values);
  return values;
}

// Returns how many standard deviations the counts' chi-square lies from its
// mean, assuming that all cells are equally likely.
double Deviation(const std::vector<int>& counts) {
  const auto cells = static_cast<double>(counts.size());
  const double expected =
      std::accumulate(counts.begin(), counts.end(), 0.0) / cells;
  double chi_square = 0;
  for (int count : counts)
    chi_square += std::pow(count - expected, 2) / expected;
  return std::abs(chi_square - (cells - 1)) / std::sqrt(2 * (cells - 1));
}

constexpr double kTolerance = 5;

TEST(Permutation, IsABijectionWithAnInverse) {
  for (int64_t size : {1, 2, 3, 17, 1024, 1025, 2048, 2049, 4097, 100'003}) {
    std::vector<int64_t> values = Values(size, size);
    const Permutation permutation(size, size);
    for (int64_t i = 0; i < size; ++i) {
      ASSERT_EQ(permutation.Invert(values[i]), i) << size;
    }
    std::ranges::sort(values);
    for (int64_t i = 0; i < size; ++i) ASSERT_EQ(values[i], i) << size;
  }
}

TEST(Permutation, EveryInstructionSetAgreesAtEverySize) {
  std::mt19937_64 random(1);
  for (int bits = 1; bits <= 62; ++bits) {
    const int64_t half = int64_t{1} << (bits - 1);
    for (int64_t size :
         {half + 1, half + static_cast<int64_t>(random() % half), 2 * half}) {
      const Permutation permutation(size, random());
      std::vector<int64_t> indices(333, size - 1);
      for (size_t i = 1; i < indices.size(); ++i) {
        indices[i] = static_cast<int64_t>(random() % size);
      }
      for (InstructionSet set : SupportedInstructionSets()) {
        std::vector<int64_t> values = indices;
        permutation.ApplyAll(values, set);
        for (size_t i = 0; i < values.size(); ++i) {
          ASSERT_LT(values[i], size);
          ASSERT_EQ(values[i], permutation.Apply(indices[i]));
          ASSERT_EQ(permutation.Invert(values[i]), indices[i]);
        }
      }
    }
  }
}

TEST(Permutation, EveryOrderOfATinyDomainIsEquallyLikely) {
  for (auto [size, orders] : {std::pair{2, 2U}, {3, 6U}, {5, 120U}}) {
    std::map<std::vector<int64_t>, int> seen;
    for (uint64_t seed = 0; seed < 24'000; ++seed) {
      ++seen[Values(size, HashKey({seed}))];
    }
    ASSERT_EQ(seen.size(), orders);
    std::vector<int> counts;
    counts.reserve(orders);
    for (const auto& [order, count] : seen) counts.push_back(count);
    EXPECT_LT(Deviation(counts), kTolerance) << size;
  }
}

// Pairs show a weak network long before single values do. The inputs of each
// pair share either their low or their high half, and 1,025 is the smallest
// size that uses a network.
TEST(Permutation, ValuesAndTheirDifferencesAreUniform) {
  for (int64_t size : {17, 1025, 2048, 5000}) {
    for (int64_t other : {int64_t{1}, int64_t{64} % size}) {
      std::vector<int> firsts(size);
      std::vector<int> gaps(size - 1);
      for (uint64_t seed = 0; seed < 400'000; ++seed) {
        const Permutation permutation(size, HashKey({seed}));
        const int64_t first = permutation.Apply(0);
        ++firsts[first];
        ++gaps[(permutation.Apply(other) - first + size) % size - 1];
      }
      EXPECT_LT(Deviation(firsts), kTolerance) << size;
      EXPECT_LT(Deviation(gaps), kTolerance) << size << " " << other;
    }
  }
}

TEST(Permutation, NeighboursLandIndependentlyUnderOneKey) {
  constexpr int64_t kSize = 1'500'000;
  constexpr int64_t kBins = 100;
  const std::vector<int64_t> values = Values(kSize, 7);
  std::vector<int> coarse(kBins * kBins);
  std::vector<int> fine(kBins * kBins);
  for (int64_t i = 0; i < kSize; i += 2) {
    ++coarse[values[i] * kBins / kSize * kBins + values[i + 1] * kBins / kSize];
    ++fine[values[i] % kBins * kBins + values[i + 1] % kBins];
  }
  EXPECT_LT(Deviation(coarse), kTolerance);
  EXPECT_LT(Deviation(fine), kTolerance);
}

}  // namespace
}  // namespace croupier
