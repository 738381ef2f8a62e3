#include "order/interleave.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <random>

#include "base/bytes.h"
#include "base/fingerprint.h"

namespace croupier {
namespace {

using ::testing::ElementsAre;

std::vector<double> Normalised(std::vector<double> weights) {
  const double sum = std::reduce(weights.begin(), weights.end());
  for (double& weight : weights) weight /= sum;
  return weights;
}

// Returns weights that range from nearly equal to very skewed. Some may be 0.
std::vector<double> RandomWeights(std::mt19937_64& random, size_t sources) {
  const auto skew = static_cast<double>(random() % 12);
  std::vector<double> weights(sources);
  for (double& weight : weights)
    weight = random() % 8 == 0
                 ? 0
                 : std::exp(skew * static_cast<double>(random() % 1000) / 1000);
  weights[random() % sources] += 1;
  return Normalised(weights);
}

// Returns the source at each position, and checks the draws and their inverse.
std::vector<int> SourcesAt(const Interleave& interleave, size_t sources,
                           int64_t first, int64_t count) {
  std::vector<int64_t> positions(count);
  std::iota(positions.begin(), positions.end(), first);
  std::vector<Draws> draws(sources);
  interleave.Sort(positions, draws);
  std::vector<int> found(count, -1);
  for (int source = 0; source < std::ssize(draws); ++source) {
    int64_t next = interleave.CountBefore(source, first);
    for (size_t i = 0; i < draws[source].indices.size(); ++i, ++next) {
      const uint32_t index = draws[source].indices[i];
      found[index] = source;
      EXPECT_EQ(draws[source].numbers[i], next);
      EXPECT_EQ(interleave.PositionOf(source, next), first + index);
    }
    EXPECT_EQ(interleave.CountBefore(source, first + count), next);
  }
  EXPECT_EQ(std::ranges::count(found, -1), 0);
  return found;
}

// Returns how far a source's count strays from its share at worst, over every
// prefix and source. With a seed the turns are shuffled, and the bound on every
// stretch is checked too.
double WorstError(const std::vector<Weighting>& weightings, int64_t samples,
                  std::optional<uint64_t> seed = std::nullopt) {
  const size_t sources = weightings[0].weights.size();
  const Interleave plain(MakePhases(weightings, samples), samples);
  const Interleave interleave = seed ? plain.Shuffled({*seed}, 0) : plain;
  std::vector<double> errors(sources);
  std::vector<double> lowest(sources);
  std::vector<double> highest(sources);
  size_t phase = 0;
  int64_t position = 0;
  for (const int source : SourcesAt(interleave, sources, 0, samples)) {
    if (phase + 1 < weightings.size() && weightings[phase + 1].from == position)
      ++phase;
    ++position;
    EXPECT_GT(weightings[phase].weights[source], 0);
    errors[source] += 1;
    for (size_t i = 0; i < sources; ++i) {
      errors[i] -= weightings[phase].weights[i];
      lowest[i] = std::min(lowest[i], errors[i]);
      highest[i] = std::max(highest[i], errors[i]);
    }
  }
  double worst = 0;
  for (int i = 0; i < std::ssize(errors); ++i) {
    worst = std::max({worst, highest[i], -lowest[i]});
    EXPECT_LT(highest[i] - lowest[i], 9);
    EXPECT_EQ(interleave.Count(i), plain.Count(i));
    for (const Weighting& weighting : weightings) {
      EXPECT_EQ(interleave.CountBefore(i, weighting.from),
                plain.CountBefore(i, weighting.from));
    }
  }
  return worst;
}

TEST(InterleaveTest, Golden) {
  const Interleave plain(MakePhases({{{0, {0.5, 0.3, 0.2}}}}, 10), 10);
  EXPECT_THAT(SourcesAt(plain, 3, 0, 10),
              ElementsAre(1, 0, 2, 0, 1, 0, 2, 0, 1, 0));
  const Interleave changed({{{0, {3, 1, 1}}, {5, {0, 3, 2}}}}, 10);
  EXPECT_THAT(SourcesAt(changed, 3, 0, 10),
              ElementsAre(0, 2, 0, 1, 0, 1, 2, 1, 2, 1));
}

TEST(InterleaveTest, EveryPrefixHasItsShares) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 300; ++round)
    ASSERT_LT(WorstError({{0, RandomWeights(random, 1 + random() % 40)}}, 1000),
              1.7)
        << round;
  // Try the deepest tree, and then one large source beside many small ones.
  std::vector<double> fibonacci = {1e-3, 1, 1};
  while (fibonacci.size() < 14)
    fibonacci.push_back(fibonacci.back() + fibonacci.end()[-2]);
  EXPECT_LT(WorstError({{0, Normalised(fibonacci)}}, 20'000), 1.7);
  std::vector<double> lopsided(100, 1);
  lopsided[0] = 900;
  EXPECT_LT(WorstError({{0, Normalised(lopsided)}}, 3000), 1.7);
}

TEST(InterleaveTest, RoundingDoesNotAddUpOverChanges) {
  std::mt19937_64 random(2);
  double worst = 0;
  for (int round = 0; round < 300; ++round) {
    const size_t sources = 1 + random() % 40;
    std::vector<Weighting> weightings;
    const uint64_t longest = 1 << random() % 10;
    for (int64_t from = 0; from < 1000;
         from += 1 + static_cast<int64_t>(random() % longest))
      weightings.push_back({from, RandomWeights(random, sources)});
    worst = std::max(worst, WorstError(weightings, 1000));
  }
  EXPECT_LT(worst, 2);
}

TEST(InterleaveTest, SourcesThatEndOneByOneLeaveNoDebt) {
  for (const int64_t extra : {1, -1}) {
    for (const bool backwards : {false, true}) {
      std::vector<Weighting> weightings;
      int64_t from = 0;
      for (int64_t left = 40; left > 0; --left) {
        std::vector<double> weights(40);
        std::fill_n(weights.begin(), left, 1);
        if (backwards) std::ranges::reverse(weights);
        weightings.push_back({from, Normalised(weights)});
        from += 10 * left + extra;
      }
      EXPECT_LT(WorstError(weightings, from), 2) << extra << ' ' << backwards;
    }
  }
}

TEST(InterleaveTest, SeeksInAHugeEpoch) {
  std::mt19937_64 random(3);
  constexpr int64_t kSamples = int64_t{1} << 48;
  const std::vector<double> weights = RandomWeights(random, 100);
  const Interleave interleave(MakePhases({{{0, weights}}}, kSamples), kSamples);
  for (const int64_t first : {int64_t{9'999'999'000}, kSamples - 500}) {
    SourcesAt(interleave, 100, first, 500);
    for (int source = 0; source < 100; ++source) {
      EXPECT_NEAR(static_cast<double>(interleave.CountBefore(source, first)),
                  weights[source] * static_cast<double>(first), 2);
    }
  }
}

TEST(ShuffledTurnsTest, Golden) {
  const Interleave plain(MakePhases({{{0, {0.5, 0.3, 0.2}}}}, 10), 10);
  EXPECT_THAT(SourcesAt(plain.Shuffled({.seed = 1}, 2), 3, 0, 10),
              ElementsAre(1, 0, 0, 2, 1, 0, 0, 1, 2, 0));
  EXPECT_THAT(SourcesAt(plain.Shuffled({1, /*enabled=*/false}, 2), 3, 0, 10),
              ElementsAre(2, 0, 0, 1, 0, 1, 1, 0, 2, 0));
  constexpr int64_t kChange = (int64_t{1} << 47) + 12'345;
  std::vector<Phase> phases = {{0, std::vector<uint64_t>(100, 1)}, {kChange}};
  for (uint64_t i = 0; i < 100; ++i) phases[1].shares.push_back(i * i);
  const Interleave huge(phases, int64_t{1} << 48);
  const std::vector<int> sources =
      SourcesAt(huge.Shuffled({.seed = 3}, 4), 100, kChange - 1000, 2000);
  EXPECT_EQ(Fingerprint::Of(AsBytes(sources)).Hex(),
            "f36538e8d0864ecb87b95d52c77545cf");
}

TEST(ShuffledTurnsTest, DependsOnTheSeedAndTheEpochOnlyWithShuffleOn) {
  const Interleave plain({{{0, {3, 2, 1}}}}, 200);
  auto turns = [](const Interleave& one) { return SourcesAt(one, 3, 0, 200); };
  const Interleave first = plain.Shuffled({}, 0);
  EXPECT_NE(turns(plain.Shuffled({.seed = 1}, 0)), turns(first));
  EXPECT_NE(turns(plain.Shuffled({}, 1)), turns(first));
  EXPECT_EQ(turns(plain.Shuffled({7, /*enabled=*/false}, 9)), turns(first));
  EXPECT_EQ(turns(plain.Shuffled({.seed = 5}, 6).Shuffled({}, 0)),
            turns(first));
}

TEST(ShuffledTurnsTest, KeepsTheCountsAndTheBoundOnTheShares) {
  std::mt19937_64 random(4);
  for (int round = 0; round < 200; ++round) {
    const size_t sources = 1 + random() % 40;
    const int64_t samples = 1 + static_cast<int64_t>(random() % 1000);
    const uint64_t longest = 1 << random() % 16;
    std::vector<Weighting> weightings;
    for (int64_t from = 0; from < samples;
         from += 1 + static_cast<int64_t>(random() % longest))
      weightings.push_back({from, RandomWeights(random, sources)});
    ASSERT_LT(WorstError(weightings, samples, random()), 5.1) << round;
  }
  std::vector<double> fibonacci = {1e-3, 1, 1};
  while (fibonacci.size() < 14)
    fibonacci.push_back(fibonacci.back() + fibonacci.end()[-2]);
  EXPECT_LT(WorstError({{0, Normalised(fibonacci)}}, 20'000, 0), 5.1);
}

TEST(ShuffledTurnsTest, EveryRankGetsItsShareOfEverySource) {
  constexpr int64_t kExpected = 64;
  auto equal = [](size_t count) { return std::vector<uint64_t>(count, 1); };
  for (const auto& [shares, batch_size, ranks] : {std::tuple(equal(2), 1, 2),
                                                  {equal(256), 32, 8},
                                                  {equal(4096), 512, 8},
                                                  {{4095, 1}, 1024, 4}}) {
    const int64_t samples =
        kExpected * ranks *
        static_cast<int64_t>(std::reduce(shares.begin(), shares.end()));
    const Interleave turns =
        Interleave({{{0, shares}}}, samples).Shuffled({}, 0);
    for (const int rank : {0, ranks - 1}) {
      std::vector<int64_t> positions;
      for (int64_t step = 0; step < samples / batch_size / ranks; ++step) {
        for (int i = 0; i < batch_size; ++i)
          positions.push_back((step * ranks + rank) * batch_size + i);
      }
      std::vector<Draws> draws(shares.size());
      turns.Sort(positions, draws);
      for (size_t i = 0; i < shares.size(); ++i) {
        ASSERT_NEAR(static_cast<double>(draws[i].numbers.size()) /
                        static_cast<double>(shares[i] * kExpected),
                    1, 0.6)
            << i << " of " << shares.size();
      }
    }
  }
}

}  // namespace
}  // namespace croupier
