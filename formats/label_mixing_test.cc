#include "formats/label_mixing.h"

#include <algorithm>
#include <random>
#include <vector>

#include "base/testing.h"

namespace croupier::ingest {
namespace {

std::vector<int64_t> Sorted(int64_t classes, int64_t each) {
  std::vector<int64_t> labels(classes * each);
  for (int64_t i = 0; i < classes * each; ++i) labels[i] = i / each;
  return labels;
}

std::optional<int64_t> Advice(const std::vector<int64_t>& labels,
                              int64_t partition_samples) {
  LabelMixing mixing(partition_samples);
  for (size_t at = 0; at < labels.size(); at += 777)
    mixing.Add(std::span(labels).subspan(
        at, std::min<size_t>(777, labels.size() - at)));
  return mixing.BetterWindow();
}

TEST(LabelMixing, ManySortedClassesNeedALargerWindow) {
  EXPECT_EQ(Advice(Sorted(1000, 1000), 9), 8192);
  EXPECT_EQ(Advice(Sorted(200, 500), 10), 2048);
}

TEST(LabelMixing, FewClassesFewPartitionsAndSingleSamplesAreFine) {
  EXPECT_EQ(Advice(Sorted(10, 6000), 60), std::nullopt);
  EXPECT_EQ(Advice(Sorted(1000, 20), 100), std::nullopt);
  EXPECT_EQ(Advice(Sorted(1000, 100), 1), std::nullopt);
  EXPECT_EQ(Advice(Sorted(100'000, 1), 10), std::nullopt);
  EXPECT_EQ(Advice({}, 10), std::nullopt);
}

TEST(LabelMixing, ShuffledLabelsAreFine) {
  std::mt19937_64 random(7);
  for (const int64_t classes : {2, 1000, 50'000}) {
    std::vector<int64_t> labels = Sorted(classes, 100'000 / classes);
    std::ranges::shuffle(labels, random);
    EXPECT_EQ(Advice(labels, 2 + random() % 50), std::nullopt) << classes;
  }
}

}  // namespace
}  // namespace croupier::ingest
