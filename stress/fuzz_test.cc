// Runs the fuzz targets on blind, seeded mutations, which need no second build.

#include "base/testing.h"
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

}  // namespace
}  // namespace croupier
