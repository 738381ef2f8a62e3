#include "client/connection/roster.h"

#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "absl/time/clock.h"
#include "base/testing.h"

namespace croupier {
namespace {

using enum Roster::Absence;
using ::testing::HasSubstr;
using ::testing::Not;

std::vector<std::string> FakeDns(const std::string& name) {
  if (name == "primary") return {"127.0.0.1"};
  if (name == "all") return {"127.0.0.1", "127.0.0.2", "127.0.0.3"};
  if (name == "dual") return {"127.0.0.4", "::1"};
  return {};
}

class RosterTest : public testing::Test {
 protected:
  RosterTest() { ReplaceDns(FakeDns); }
};

TEST_F(RosterTest, CountsAnAddressOnceUnderTwoNames) {
  Roster roster({"primary:1", "all:1"});
  EXPECT_EQ(roster.Servers("d").size(), 3U);
  EXPECT_EQ(roster.full_size(), 3);
  EXPECT_TRUE(roster.AreAll({"127.0.0.1:1", "127.0.0.2:1", "127.0.0.3:1"}));
  EXPECT_FALSE(roster.AreAll({"127.0.0.2:1", "127.0.0.3:1"}));
}

TEST_F(RosterTest, WarnsOfEachMissingServerButNotOfAnUnusedFamily) {
  Roster roster({"dual:1", "all:1", "typo:1"});
  EXPECT_EQ(roster.Describe("d").back().address, "typo:1");
  roster.Identify({"127.0.0.4:1"}, 4, /*replica=*/false);
  roster.Identify({"127.0.0.1:1"}, 1, /*replica=*/true);
  for (const char* address : {"[::1]:1", "127.0.0.2:1"})
    roster.LeaveOut({address}, "d", kUnreachable, "it is down");
  testing::internal::CaptureStderr();
  roster.Warn("d");
  EXPECT_THAT(
      testing::internal::GetCapturedStderr(),
      AllOf(HasSubstr("127.0.0.2:1: it is down"),
            HasSubstr("typo:1: DNS has no address"), Not(HasSubstr("[::1]"))));
}

TEST_F(RosterTest, RetriesInAnOutageDoNotLengthenAnAbsence) {
  Roster roster({"127.0.0.1:1"});
  const Endpoint server = roster.Servers("d")[0].endpoint;
  for (int retry = 0; retry < 20; ++retry) {
    roster.TakeBack(server, "d", /*tried=*/false);
    roster.LeaveOut(server, "d", kRefuses, "it is busy");
  }
  EXPECT_FALSE(roster.ClaimTrial(server, "d"));
  absl::SleepFor(absl::Seconds(1));
  EXPECT_TRUE(roster.ClaimTrial(server, "d"));
}

TEST_F(RosterTest, ServesAChildThatIsForkedWhileAThreadUsesIt) {
  Roster roster({"127.0.0.1:1", "127.0.0.2:1"});
  roster.Servers("d");
  const std::jthread user([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      roster.Identify({"127.0.0.2:1"}, 2, /*replica=*/true);
    }
  });
  for (int i = 0; i < 20; ++i) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(10);
      roster.Identify({"127.0.0.1:1"}, 1, /*replica=*/false);
      _exit(0);
    }
    int status = 0;
    ASSERT_EQ(waitpid(child, &status, 0), child);
    ASSERT_EQ(status, 0);
  }
}

}  // namespace
}  // namespace croupier
