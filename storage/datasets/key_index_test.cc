#include "storage/datasets/key_index.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <random>

#include "base/testing.h"
#include "storage/rocks/atomic_write.h"
#include "storage/rocks/database.h"
#include "storage/rocks/keys.h"

namespace croupier {
namespace {

using ::testing::ElementsAre;

// The parameter is the number of runs held in memory. A small number forces a
// sort on disk.
class KeyIndexTest : public testing::TestWithParam<int64_t> {
 protected:
  absl::Status Append(const std::vector<int64_t>& keys) {
    AtomicWrite write(*database_);
    KeyIndexBuilder builder(*database_, 1, GetParam());
    absl::Status status = builder.Add(keys, samples_);
    if (status.ok()) status = builder.Finish(write);
    if (status.ok()) status = write.Commit();
    if (status.ok()) samples_ += std::ssize(keys);
    return status;
  }

  absl::StatusOr<std::vector<int64_t>> LookUp(std::vector<int64_t> keys) {
    absl::Status status = LookUpKeys(*database_, 1, samples_, keys);
    if (!status.ok()) return status;
    return keys;
  }

  std::unique_ptr<Database> database_ = Must(Database::Open(TestPath("data")));
  int64_t samples_ = 0;
};

TEST_P(KeyIndexTest, FindsEveryKeyOfShuffledAppends) {
  std::vector<int64_t> keys(9000);
  std::iota(keys.begin(), keys.end(), -4000);
  std::shuffle(keys.begin() + 500, keys.end(), std::mt19937(4));
  Must(Append({keys.begin(), keys.begin() + 6000}));
  Must(Append({keys.begin() + 6000, keys.end()}));
  std::vector<int64_t> samples(keys.size());
  std::iota(samples.begin(), samples.end(), 0);
  EXPECT_EQ(Must(LookUp(keys)), samples);
  EXPECT_THAT(Must(LookUp({-4001, -4000, 5000, 5001, -3999})),
              ElementsAre(kNoSample, 0, kNoSample, kNoSample, 1));
}

TEST_P(KeyIndexTest, KeepsAll64Bits) {
  constexpr int64_t kMax = std::numeric_limits<int64_t>::max();
  Must(Append({kMax - 1, kMax, -kMax - 1, -kMax}));
  EXPECT_THAT(Must(LookUp({-kMax - 1, kMax})), ElementsAre(2, 1));
  EXPECT_THAT(Must(LookUp({0})), ElementsAre(kNoSample));
}

TEST_P(KeyIndexTest, NamesADuplicate) {
  EXPECT_TRUE(Fails(Append({4, 5, 6, 90, 70, 50, 30, 5}), Code::kAlreadyExists,
                    "key 5", "more than once"));
  Must(Append({10, 11, 12, 20}));
  EXPECT_TRUE(Fails(Append({1, 15, 19, 20, 21}), Code::kAlreadyExists, "key 20",
                    "already"));
  EXPECT_TRUE(Fails(Append({11}), Code::kAlreadyExists, "key 11"));
  EXPECT_TRUE(Append({9, 13, 19, 21}).ok());
}

TEST_P(KeyIndexTest, ConsecutiveKeysTakeOneEntry) {
  std::vector<int64_t> keys(100'000);
  std::iota(keys.begin(), keys.end(), 7);
  Must(Append(keys));
  int entries = 0;
  Must(database_->Scan(keys::Index(1), [&](auto, auto) {
    ++entries;
    return absl::OkStatus();
  }));
  EXPECT_EQ(entries, 1);
}

INSTANTIATE_TEST_SUITE_P(RunsInMemory, KeyIndexTest,
                         testing::Values(2, 1500, 1 << 20));

}  // namespace
}  // namespace croupier
