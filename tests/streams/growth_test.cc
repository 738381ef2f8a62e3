// Datasets that change under their readers, and runs.

#include "tests/support/fixture.h"

namespace croupier {
namespace {

class GrowthTest : public ServiceTest {
 protected:
  GrowthTest() { Fill(95, 10, RichSchema()); }
  void Grow(int64_t from, int64_t to) {
    Fill(to - from, 0, RichSchema(), from);
  }
  int64_t Length(ReaderOptions options) {
    options.batch_size = 10;
    return Must(Open(options))->samples();
  }
};

TEST_F(GrowthTest, AReaderAndItsCursorsKeepTheirLength) {
  const auto expected = Read({.batch_size = 10, .epochs = 2});
  const auto reader =
      Must(Open({.batch_size = 10, .workers = 3, .prefetch = 0, .epochs = 2}));
  Grow(95, 150);
  Restart();
  EXPECT_EQ(RealKeys(Drain(*reader)), RealKeys(expected));
  EXPECT_EQ(
      RealKeys(Read(
          {.batch_size = 10, .cursor = expected[2].cursor(), .epochs = 2})),
      RealKeys({expected.begin() + 3, expected.end()}));
  EXPECT_EQ(Length({}), 150);
}

TEST_F(GrowthTest, ACursorFitsTheSameDataOnlyAndUnderAnyName) {
  const auto expected = Read({.batch_size = 10});
  const ReaderOptions resume = {.batch_size = 10,
                                .cursor = expected[0].cursor()};
  Must(client_.Delete("d"));
  Fill(95, 10, RichSchema(), 1);
  EXPECT_TRUE(Fails(Open(resume), Code::kFailedPrecondition, "another source",
                    Must(client_.Describe("d")).identity()));
  Fill(200, 10, RichSchema(), 0, "copy");
  ReaderOptions on_copy = resume;
  on_copy.source = "copy";
  EXPECT_EQ(RealKeys(Read(on_copy)),
            RealKeys({expected.begin() + 1, expected.end()}));
}

TEST_F(GrowthTest, ARunPinsOneLengthForAllRanksAndEpochs) {
  EXPECT_EQ(Length({.run = "job"}), 95);
  Grow(95, 150);
  Restart();
  EXPECT_EQ(Length({.rank = 1, .world_size = 2, .run = "job"}), 95);
  EXPECT_EQ(Length({.epoch = 4, .run = "job"}), 95);
  EXPECT_TRUE(Fails(Open({.batch_size = 10,
                          .cursor = Read({.batch_size = 10})[0].cursor(),
                          .run = "job"}),
                    Code::kFailedPrecondition, "150", "95"));
  Must(client_.DeleteRun("job"));
  EXPECT_EQ(Length({.run = "job"}), 150);
}

TEST_F(GrowthTest, TheFirstFollowerToReachAnEpochPinsItsLength) {
  const auto first = Read({.batch_size = 10, .run = "job", .follow = true});
  Grow(95, 120);
  EXPECT_EQ(Length({.run = "job", .follow = true}), 95);
  EXPECT_EQ(Length({.cursor = first[3].cursor(), .run = "job", .follow = true}),
            95);
  const ReaderOptions next = {
      .cursor = first.back().cursor(), .run = "job", .follow = true};
  EXPECT_EQ(Length(next), 120);
  Grow(120, 150);
  Restart();
  EXPECT_EQ(Length(next), 120);
  EXPECT_EQ(Length({.epoch = 1, .run = "job"}), 120);

  const auto batches = Read({.batch_size = 10,
                             .workers = 3,
                             .epochs = 3,
                             .run = "job",
                             .follow = true});
  EXPECT_EQ(RealKeys(batches).size(), 95U + 120 + 150);
  EXPECT_EQ(batches.back().global_step(), 10 + 12 + 15 - 1);
  EXPECT_EQ(Must(client_.ListRuns()).at(0).samples(), 150);
}

TEST_F(GrowthTest, AWorkerWithNoStepsDoesNotRaceThroughTheEpochs) {
  ReaderOptions idle = {
      .batch_size = 50, .workers = 4, .worker = 3, .prefetch = 0, .epochs = 0};
  EXPECT_TRUE(Read(idle).empty());
  idle.run = "job";
  idle.follow = true;
  EXPECT_TRUE(Fails(Must(Open(idle))->Next(), Code::kFailedPrecondition,
                    "worker 3", "2 steps"));
  EXPECT_EQ(Must(client_.ListRuns()).at(0).epoch(), 0);
}

TEST_F(GrowthTest, ARunRefusesOtherSettingsAndARefusalPinsNothing) {
  EXPECT_TRUE(
      Fails(Open({.batch_size = 100, .tail = Tail::kWhole, .run = "job"}),
            Code::kFailedPrecondition, "no steps"));
  EXPECT_TRUE(Must(client_.ListRuns()).empty());
  Length({.run = "job"});
  Fill(5, 0, RichSchema(), 0, "other");
  EXPECT_TRUE(Fails(Open({.source = "other", .batch_size = 1, .run = "job"}),
                    Code::kFailedPrecondition, "\"other\"", "\"d\""));
  EXPECT_TRUE(Fails(Open({.batch_size = 1, .window = 3, .run = "job"}),
                    Code::kFailedPrecondition, "window 3", "window 256"));
  EXPECT_TRUE(Fails(Open({.batch_size = 1, .follow = true}),
                    Code::kInvalidArgument, "needs a run"));
}

}  // namespace
}  // namespace croupier
