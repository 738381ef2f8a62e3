#include "sources/partition_table.h"

#include <vector>

#include "base/testing.h"

namespace croupier {
namespace {

TEST(PartitionTable, AnAppendLeavesEarlierCopiesAlone) {
  for (int64_t size : {1, 1023, 1024, 1025, 2048}) {
    PartitionTable old;
    old.ReplaceFrom(0, std::vector<PartitionEnd>(size, {.samples = 1}));
    PartitionTable grown = old;
    grown.ReplaceFrom(size - 1,
                      std::vector<PartitionEnd>(1500, {.samples = 2}));
    ASSERT_EQ(grown.size(), size + 1499);
    EXPECT_EQ(old[size - 1].samples, 1);
    for (int64_t i = 0; i < grown.size(); ++i) {
      ASSERT_EQ(grown[i].samples, i < size - 1 ? 1 : 2);
    }
  }
}

}  // namespace
}  // namespace croupier
