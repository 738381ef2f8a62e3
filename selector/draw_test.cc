#include "selector/draw.h"

#include <numeric>
#include <random>

#include "base/testing.h"
#include "samples/testing.h"

namespace croupier {
namespace {

using ::testing::ElementsAre;
using Numbers = std::vector<int64_t>;

Numbers Takes(const Counts& counts, int64_t size, Fairness fairness,
              uint64_t seed = 0) {
  Numbers takes;
  const Draw draw = DrawFair(By::kLabel, counts, size, fairness, seed);
  for (const auto& [value, share] : *draw.shares) takes.push_back(share.take);
  return takes;
}

TEST(DrawFair, SharesOutWhatRareValuesCannotFill) {
  const Counts counts = {{0, 100}, {1, 3}, {2, 50}, {3, 10}};
  EXPECT_THAT(Takes(counts, 60, Fairness::kLevel), ElementsAre(23, 3, 23, 10));
  EXPECT_THAT(Takes(counts, 60, Fairness::kEqual), ElementsAre(3, 3, 3, 3));
  EXPECT_THAT(Takes(counts, 9, Fairness::kEqual), ElementsAre(2, 2, 2, 2));
  EXPECT_THAT(Takes(counts, 1000, Fairness::kToppedUp),
              ElementsAre(100, 3, 50, 10));
  std::set<Numbers> seen;
  for (uint64_t seed = 0; seed < 20; ++seed)
    seen.insert(Takes(counts, 60, Fairness::kToppedUp, seed));
  EXPECT_THAT(seen,
              ElementsAre(Numbers{23, 3, 24, 10}, Numbers{24, 3, 23, 10}));
}

class DrawTest : public testing::Test {
 protected:
  void Fill(const Numbers& times) {
    v1::Schema schema;
    schema.set_timestamps(true);
    v1::PartitionRule rule;
    rule.set_max_samples(7);
    v1::Samples samples;
    samples.set_count(std::ssize(times));
    samples.mutable_timestamps()->Add(times.begin(), times.end());
    const std::string name = absl::StrCat(++names_);
    const auto ingest =
        Must(store_->datasets().BeginIngest({name, schema, rule}));
    Must(ingest->Add(samples));
    Must(ingest->Commit());
    candidates_ = {.store = store_.get(),
                   .dataset = Must(store_->catalog().FindPartitioned(name)),
                   .end = samples.count()};
  }

  Numbers Taken(const Draw& draw, uint64_t seed = 0) {
    storage::SelectionRecord record;
    record.set_name(absl::StrCat(++names_));
    const auto writer =
        Must(store_->selections().Begin(candidates_.dataset, record));
    Must(Take(candidates_, draw, seed, *writer));
    const auto made = Must(writer->Commit());
    Numbers keys;
    for (int64_t partition = 0; partition < made->partitions(); ++partition) {
      const auto read = Must(made->Read(ColumnSet(made->schema()), partition));
      for (int64_t row = 0; row < made->Size(partition); ++row)
        keys.push_back(read->chunks[0].Key(row));
    }
    return keys;
  }

  const std::unique_ptr<Store> store_ = Must(Store::Open(TestPath("data")));
  int names_ = 0;
  Candidates candidates_;
};

TEST_F(DrawTest, TheOldestAndNewestAreThoseOfAStableSort) {
  std::mt19937_64 random(3);
  for (const int bits : {0, 2, 17, 40, 64}) {
    Numbers times(40);
    for (int64_t& time : times)
      time = bits == 0 ? 5 : static_cast<int64_t>(random()) >> (64 - bits);
    Fill(times);
    Numbers by_age = Keys(0, 40);
    std::ranges::stable_sort(by_age, {},
                             [&](int64_t key) { return times[key]; });
    for (const int64_t size : {0, 1, 17, 39, 40}) {
      EXPECT_THAT(Taken(Must(DrawOldest(candidates_, size))),
                  testing::UnorderedElementsAreArray(by_age.data(), size));
      EXPECT_THAT(
          Taken(Must(DrawNewest(candidates_, size))),
          testing::UnorderedElementsAreArray(by_age.data() + 40 - size, size));
    }
  }
}

TEST_F(DrawTest, EverySubsetIsAsLikely) {
  Fill(Numbers(9));
  candidates_.first = 4;
  std::map<Numbers, int> counts;
  for (uint64_t seed = 0; seed < 500; ++seed)
    ++counts[Taken(Must(DrawUniform(candidates_, 2)), seed)];
  ASSERT_EQ(counts.size(), 10U);
  double chi_square = 0;
  for (const auto& [subset, count] : counts)
    chi_square += (count - 50.0) * (count - 50.0) / 50;
  // With 9 degrees of freedom, a fair draw exceeds this one time in a thousand.
  EXPECT_LT(chi_square, 27.9);
}

TEST_F(DrawTest, Golden) {
  Fill(Numbers(20));
  EXPECT_THAT(Taken(Must(DrawUniform(candidates_, 5)), 7),
              ElementsAre(2, 12, 13, 16, 17));
  candidates_.split = {0, 0.3, 0};
  EXPECT_THAT(Taken(Draw()), ElementsAre(1, 3, 8, 13, 17, 19));
}

}  // namespace
}  // namespace croupier
