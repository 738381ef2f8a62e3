#include "server/runs/run_history.h"

#include <memory>

#include "base/testing.h"
#include "order/request.h"

namespace croupier {
namespace {

// These jobs end without a last report, as in a crash.
class RunHistoryTest : public testing::Test {
 protected:
  // Opens a job with a global batch of 8, and reports its first `reported`
  // steps. Returns its deal.
  Deal Crash(int64_t world_size, const Cursor& start, int64_t reported) {
    const Deal deal = Must(Deal::Resume(start, {8 / world_size, world_size}));
    v1::StreamRequest request;
    request.set_run("job");
    request.set_record(v1::StreamRequest::REPORTED);
    SetSeat(deal.seat(), request);
    const storage::RunRecord epoch;
    v1::Progress progress;
    progress.set_leg(
        Must(history_.Open(request, deal, {&epoch, 1})).value_or(-1));
    progress.set_run("job");
    progress.set_batch_size(deal.seat().batch_size);
    progress.set_world_size(world_size);
    progress.set_cursor(deal.After(reported).Encode());
    Must(history_.Advance(progress));
    return deal;
  }

  v1::FoundStep Find(int64_t step) const {
    v1::FindStepRequest request;
    request.set_run("job");
    request.set_global_step(step);
    v1::FoundStep found;
    Must(history_.Find(request, found));
    return found;
  }

  const Cursor start_ = {Fingerprint::Of("d"), 800, {0, true, 4}};
  const std::unique_ptr<Store> store_ = Must(Store::Open(TestPath("data")));
  RunHistory history_{store_->runs()};
};

TEST_F(RunHistoryTest, AResumeCreditsTheLegThatCameNearest) {
  const Deal first = Crash(1, start_, 18);
  Crash(2, start_, 3);
  EXPECT_TRUE(Find(19).unreported());
  Crash(4, first.After(20), 1);
  EXPECT_EQ(Find(2).leg(), 1);
  EXPECT_EQ(Find(19).leg(), 0);
  EXPECT_FALSE(Find(19).unreported());
}

TEST_F(RunHistoryTest, ALaterLegThatMayHaveDealtOtherBatchesIsNamed) {
  const Deal first = Crash(1, start_, 50);
  Crash(1, first.After(10), 2);
  EXPECT_FALSE(Find(30).has_doubted_by());
  Crash(2, first.After(10), 2);
  EXPECT_EQ(Find(30).leg(), 0);
  EXPECT_EQ(Find(30).doubted_by(), 2);
  EXPECT_FALSE(Find(11).has_doubted_by());
}

}  // namespace

}  // namespace croupier
