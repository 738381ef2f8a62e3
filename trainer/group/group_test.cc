#include "trainer/group/group.h"

#include <future>
#include <vector>

#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "base/testing.h"

namespace croupier {
namespace {

class GroupTest : public testing::Test {
 protected:
  void Join(int64_t size, absl::Duration timeout = absl::Minutes(1)) {
    for (int64_t rank = 0; rank < size; ++rank)
      ranks_.push_back(Must(Group::Join({rank, size}, address_, timeout)));
  }

  static std::future<absl::StatusOr<std::string>> Meet(
      Group& group, const std::string& topic = "tea") {
    return std::async(std::launch::async, [&group, topic] {
      return group.Meet(topic, absl::StrCat(group.rank()),
                        [](auto parts) { return absl::StrJoin(parts, "+"); });
    });
  }

  void MeetAll() {
    std::vector<std::future<absl::StatusOr<std::string>>> answers;
    for (size_t rank = ranks_.size(); rank-- > 0;)
      answers.push_back(Meet(*ranks_[rank]));
    for (auto& answer : answers) EXPECT_EQ(Must(answer.get()), "0+1+2");
  }

  const std::string address_ = absl::StrCat("unix-abstract:croupier-group-",
                                            absl::ToUnixNanos(absl::Now()));
  std::vector<std::unique_ptr<Group>> ranks_;
};

TEST_F(GroupTest, AllGetThePartsInOrderOfRank) {
  Join(3);
  for (int round = 0; round < 50; ++round) MeetAll();
}

TEST_F(GroupTest, ALostRankEndsWaitsAndIsNoticedWithoutOne) {
  Join(3);
  MeetAll();
  auto waiting = Meet(*ranks_[0]);
  ranks_[2].reset();
  EXPECT_TRUE(Fails(waiting.get(), Code::kUnavailable, "rank 2 was lost"));
  while (ranks_[1]->Check().ok()) absl::SleepFor(absl::Milliseconds(1));
  EXPECT_TRUE(Fails(ranks_[1]->Check(), Code::kUnavailable, "rank 2 was lost"));
}

TEST_F(GroupTest, ARankThatStaysAwayIsNamedAfterTheTimeout) {
  Join(3, absl::Seconds(1));
  auto second = Meet(*ranks_[2]);
  EXPECT_TRUE(Fails(Meet(*ranks_[0]).get(), Code::kDeadlineExceeded,
                    "rank 1 did not come for tea"));
  EXPECT_TRUE(
      Fails(second.get(), Code::kDeadlineExceeded, "rank 1 did not come"));
}

TEST_F(GroupTest, RanksOutOfStepFail) {
  Join(2);
  auto second = Meet(*ranks_[1], "lunch");
  EXPECT_TRUE(
      Fails(Meet(*ranks_[0]).get(), Code::kFailedPrecondition, "tea", "lunch"));
  EXPECT_TRUE(Fails(second.get(), Code::kFailedPrecondition, "out of step"));
}

TEST_F(GroupTest, AStrangerIsRefusedAndDoesNoHarm) {
  Join(3);
  const auto stranger = Must(Group::Join({1, 2}, address_, absl::Minutes(1)));
  EXPECT_TRUE(
      Fails(Meet(*stranger).get(), Code::kFailedPrecondition, "world size 2"));
  MeetAll();
}

TEST_F(GroupTest, AnAbsentRankZeroIsAnErrorThatNamesTheAddress) {
  const auto alone =
      Must(Group::Join({1, 2}, address_, absl::Milliseconds(100)));
  EXPECT_TRUE(Fails(Meet(*alone).get(), Code::kDeadlineExceeded, address_,
                    "MASTER_ADDR"));
}

}  // namespace
}  // namespace croupier
