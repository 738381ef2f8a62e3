#include "selector/lookahead.h"

#include "base/testing.h"
#include "samples/testing.h"
#include "sources/memory_source.h"

namespace croupier {
namespace {

class LookaheadTest : public testing::Test {
 protected:
  const std::shared_ptr<MemorySource> source_ =
      MemorySource::Make(SchemaOf({}), Keys(0, 200), 1);
};

TEST_F(LookaheadTest, GivesResultsAndErrorsInOrder) {
  Lookahead<int64_t> ahead(*source_, 3, 150,
                           [](int64_t partition) -> absl::StatusOr<int64_t> {
                             if (partition == 70)
                               return absl::DataLossError("damaged");
                             return partition;
                           });
  for (int64_t partition = 3; partition < 150; ++partition) {
    if (partition == 70) {
      EXPECT_TRUE(Fails(ahead.Next(), Code::kDataLoss));
    } else {
      EXPECT_EQ(Must(ahead.Next()), partition);
    }
  }
  EXPECT_TRUE(Fails(ahead.Next(), Code::kOutOfRange));
}

TEST_F(LookaheadTest, StaysNearTheCallerAndEndsWithIt) {
  std::atomic<int> calls = 0;
  auto count = [&](int64_t /*partition*/) { return ++calls; };
  EXPECT_FALSE(Lookahead<int>(*source_, 5, 5, count).Next().ok());
  EXPECT_EQ(calls, 0);
  EXPECT_TRUE(Lookahead<int>(*source_, 0, 200, count).Next().ok());
  EXPECT_LE(calls, 32);
}

}  // namespace
}  // namespace croupier
