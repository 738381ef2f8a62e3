#include "trainer/feeder.h"

#include "absl/time/clock.h"
#include "tests/support/feeder_check.h"
#include "tests/support/fixture.h"
#include "trainer/cpu_device.h"

namespace croupier {
namespace {

using FeederTest = ServiceTest;

TEST_F(FeederTest, ConvertsEveryTypeAndMarksPadding) {
  CheckFeeder(client_, *MakeCpuDevice());
}

TEST_F(FeederTest, RefusesAVariableFieldAndALargerBatch) {
  const auto device = MakeCpuDevice();
  Fill(50, 0, RichSchema());
  EXPECT_TRUE(Fails(
      Feeder::Make(*device, Must(Open({.batch_size = 4})), {.batch_size = 4}),
      Code::kInvalidArgument, "fixed shape"));
  FillRange(10, "keys");
  const auto feeder = Must(
      Feeder::Make(*device, Must(Open({.source = "keys", .batch_size = 4})),
                   {.batch_size = 3}));
  EXPECT_TRUE(Fails(feeder->Next(), Code::kInvalidArgument, "batch size 4"));
}

TEST_F(FeederTest, ReportsTheTimesOfTheLoopAndNotOfItsThread) {
  const auto device = MakeCpuDevice();
  FillRange(1000);
  auto feeder = Must(Feeder::Make(
      *device, Must(Open({.batch_size = 4, .run = "job"})), {.batch_size = 4}));
  // The thread reads batches, but no loop has asked for one.
  auto has_read = [&] {
    const std::vector<v1::RankInfo> ranks = Must(client_.ListRanks("job"));
    return !ranks.empty() && ranks[0].global_step() > 0;
  };
  while (!has_read()) absl::SleepFor(absl::Milliseconds(20));
  EXPECT_FALSE(Must(client_.ListRanks("job"))[0].has_time_shares());

  Must(feeder->Next());
  Must(feeder->Next());
  while (!Must(client_.ListRanks("job"))[0].has_time_shares())
    absl::SleepFor(absl::Milliseconds(20));
  EXPECT_GT(Must(client_.ListRanks("job"))[0].time_shares().stepping(), 0);
}

}  // namespace
}  // namespace croupier
