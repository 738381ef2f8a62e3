#include "storage/outcomes.h"

#include "base/testing.h"

namespace croupier {
namespace {

TEST(OutcomesTest, ARequestIsKnownForADayAndThenDropped) {
  const auto database = Must(Database::Open(TestPath("data")));
  Outcomes outcomes(*database);
  auto note = [&](const char* id, absl::Time when) {
    rocksdb::WriteBatch batch = outcomes.Note(id, 7, when);
    Must(database->Write(batch));
  };
  const absl::Time evening = absl::FromUnixSeconds(int64_t{1001} * 86'400 - 1);
  note("first", evening);
  note("", evening);
  note("second", evening + absl::Hours(24));
  EXPECT_EQ(Must(outcomes.Find("first", evening + absl::Hours(24))), 7);
  EXPECT_EQ(Must(outcomes.Find("other", evening)), std::nullopt);
  EXPECT_EQ(Must(outcomes.Find("", evening)), std::nullopt);
  note("third", evening + absl::Hours(25));
  EXPECT_EQ(Must(outcomes.Find("first", evening)), std::nullopt);
  EXPECT_TRUE(
      Fails(outcomes.Find("a\nb"), Code::kInvalidArgument, "request id"));
}

}  // namespace

}  // namespace croupier
