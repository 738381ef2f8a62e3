#include "order/buckets.h"

#include "base/testing.h"

namespace croupier {
namespace {

using ::testing::ElementsAre;

TEST(Buckets, TakeTheLongestFirstAndAsManyAsFit) {
  const std::vector<uint32_t> lengths = {3, 10, 5, 0, 4, 3, 1, 3};
  const Buckets buckets = FormBuckets(lengths, 10);
  EXPECT_THAT(buckets.members, ElementsAre(1, 2, 4, 0, 5, 7, 6, 3));
  EXPECT_THAT(buckets.ends, ElementsAre(1, 3, 6, 8));
  EXPECT_EQ(buckets.tokens, 29);
  EXPECT_EQ(buckets.padded_tokens, 10 + 10 + 9 + 2);
}

TEST(Buckets, OfEmptySamplesAreBoundedToo) {
  EXPECT_THAT(FormBuckets(std::vector<uint32_t>(7), 3).ends,
              ElementsAre(3, 6, 7));
}

}  // namespace
}  // namespace croupier
