// Runs the fuzz targets on blind, seeded mutations, which need no second build.

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/testing.h"
#include "stress/fuzz_filters.h"
#include "stress/fuzz_targets.h"
#include "stress/scale.h"

namespace croupier {
namespace {

std::string Mutate(std::string input, std::mt19937_64& random) {
  for (uint64_t left = 1 + random() % 3; left > 0 && !input.empty(); --left) {
    const size_t at = random() % input.size();
    const uint64_t kind = random() % 4;
    if (kind == 0) input[at] = static_cast<char>(random());
    if (kind == 1)
      input[at] = static_cast<char>(input[at] ^ (1 << random() % 8));
    if (kind == 2) input.erase(at, random() % 9);
    // These bytes make a number in a protobuf huge.
    if (kind == 3) input.insert(at, random() % 10, '\xff');
  }
  return input;
}

TEST(Fuzz, EachTargetAcceptsItsSeedsAndOutlivesTheirMutations) {
  std::mt19937_64 random = SeededRandom();
  for (const auto& [name, target] : MakeFuzzTargets(TestPath("data"))) {
    for (const std::string& seed : target.seeds)
      EXPECT_TRUE(target.run(seed)) << name;
    constexpr int kRuns = 10'000;
    int accepted = 0;
    for (int run = 0; run < kRuns; ++run) {
      accepted +=
          target.run(Mutate(target.seeds[run % target.seeds.size()], random))
              ? 1
              : 0;
    }
    EXPECT_GT(accepted, kRuns / 100) << name;
    EXPECT_LT(accepted, kRuns) << name;
  }
}

// Blind bytes seldom make another filter, but the words of other filters do.
TEST(Fuzz, FiltersOutliveAnExchangeOfTheirWords) {
  std::mt19937_64 random = SeededRandom();
  const FuzzTarget target = FilterTarget();
  auto words = [&]() -> std::vector<std::string> {
    return absl::StrSplit(target.seeds[random() % target.seeds.size()], ' ');
  };
  const int64_t runs = Scaled(10'000, 5'000'000);
  int64_t accepted = 0;
  for (int64_t run = 0; run < runs; ++run) {
    std::vector<std::string> filter = words();
    for (uint64_t left = 1 + random() % 3; left > 0; --left) {
      const std::vector<std::string> other = words();
      const std::string& word = other[random() % other.size()];
      filter[random() % filter.size()] =
          random() % 4 == 0 ? Mutate(word, random) : word;
    }
    accepted += target.run(absl::StrJoin(filter, " ")) ? 1 : 0;
  }
  EXPECT_GT(accepted, runs / 100);
  PrintResult(accepted, " of ", runs, " filters were accepted");
}

}  // namespace
}  // namespace croupier
