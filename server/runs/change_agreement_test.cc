#include "server/runs/change_agreement.h"

#include "base/testing.h"

namespace croupier {
namespace {

class ChangeAgreementTest : public testing::Test {
 protected:
  absl::Status Ask(int64_t rank, uint64_t share, const char* run = "job") {
    v1::ReweightRequest request;
    request.set_run(run);
    request.set_rank(rank);
    request.set_world_size(3);
    const Cursor after = {.change = Change({.sources = {{.share = share}}})};
    return agreement_.Check(request, Cursor(), after, now_);
  }

  ChangeAgreement agreement_;
  absl::Time now_;
};

TEST_F(ChangeAgreementTest, ARankThatDiffersIsRefusedAndMayTryAgain) {
  Must(Ask(2, 5));
  EXPECT_TRUE(Fails(Ask(0, 6), Code::kFailedPrecondition, "rank 2 of run"));
  Must(Ask(0, 6, "other job"));
  Must(Ask(0, 5));
}

TEST_F(ChangeAgreementTest, AJobThatGoesBackMayChooseAnew) {
  for (const int64_t rank : {0, 1, 2}) Must(Ask(rank, 5));
  Must(Ask(1, 6));
  EXPECT_TRUE(Fails(Ask(0, 5), Code::kFailedPrecondition, "rank 1 of run"));
  Must(Ask(0, 6));
}

TEST_F(ChangeAgreementTest, AChangeIsForgottenInTime) {
  Must(Ask(0, 5));
  now_ += absl::Hours(1);
  EXPECT_TRUE(Ask(1, 6).ok());
}

}  // namespace
}  // namespace croupier
