#include "trainer/feeder.h"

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

}  // namespace
}  // namespace croupier
