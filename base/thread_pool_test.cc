#include "base/thread_pool.h"

#include <numeric>
#include <vector>

#include "absl/synchronization/notification.h"
#include "base/testing.h"

namespace croupier {
namespace {

TEST(ThreadPoolTest, AKeysTasksRunInOrderAndHoldUpNoOthers) {
  std::vector<int> ran;
  absl::Notification other_ran;
  {
    ThreadPool pool(2);
    pool.Schedule("slow", [&] { other_ran.WaitForNotification(); });
    for (int i = 0; i < 100; ++i)
      pool.Schedule("slow", [&ran, i] { ran.push_back(i); });
    pool.Schedule("other", [&] {
      EXPECT_TRUE(ran.empty());
      other_ran.Notify();
    });
  }
  std::vector<int> expected(100);
  std::iota(expected.begin(), expected.end(), 0);
  EXPECT_EQ(ran, expected);
}

}  // namespace

}  // namespace croupier
