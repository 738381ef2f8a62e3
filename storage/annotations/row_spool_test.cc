#include "storage/annotations/row_spool.h"

#include <map>
#include <numeric>
#include <random>

#include "base/testing.h"
#include "storage/rocks/database.h"

namespace croupier {
namespace {

TEST(RowSpoolTest, SortsRowsWhereverTheyLie) {
  const auto database = Must(Database::Open(TestPath("data")));
  for (const int64_t in_memory : {int64_t{1}, kKiB, kMiB}) {
    for (const bool shuffled : {false, true}) {
      std::mt19937_64 random(in_memory);
      std::vector<int64_t> samples(2000);
      std::iota(samples.begin(), samples.end(), 0);
      if (shuffled) std::ranges::shuffle(samples, random);
      RowSpool spool(*database, in_memory);
      std::map<int64_t, std::string> rows;
      for (const int64_t sample : samples) {
        rows[sample] = std::string(random() % 60, static_cast<char>(sample));
        Must(spool.Add(sample, rows[sample]));
      }
      std::vector<std::pair<const int64_t, std::string>> drained;
      Must(spool.Drain([&](int64_t sample, std::string_view row) {
        drained.emplace_back(sample, row);
        return absl::OkStatus();
      }));
      EXPECT_THAT(drained, testing::ElementsAreArray(rows));
    }
  }
  EXPECT_EQ(FolderBytes(TestPath("data") + "/rocksdb/staging"), 0);
}

}  // namespace
}  // namespace croupier
