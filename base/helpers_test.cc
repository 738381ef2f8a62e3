#include "base/helpers.h"

#include <vector>

#include "absl/synchronization/notification.h"
#include "base/testing.h"
#include "base/thread_pool.h"

namespace croupier {
namespace {

std::vector<int> Visits(const Helpers& helpers, int64_t size) {
  std::vector<int> visits(size);
  helpers.ForEach(size, 7, [&](int64_t begin, int64_t end) {
    for (; begin < end; ++begin) ++visits[begin];
  });
  return visits;
}

TEST(Helpers, EachItemIsDoneOnce) {
  ThreadPool pool(3);
  for (int64_t size = 0; size < 1000; size += 13) {
    for (const int64_t threads : {0, 1, 3})
      ASSERT_EQ(Visits({&pool, threads}, size), std::vector(size, 1));
  }
}

TEST(Helpers, ABusyPoolHoldsUpNoLoop) {
  absl::Notification done;
  ThreadPool pool(1);
  pool.Schedule([&] { done.WaitForNotification(); });
  EXPECT_EQ(Visits({&pool, 1}, 1000), std::vector(1000, 1));
  EXPECT_EQ(pool.spare(), -1);
  done.Notify();
}

}  // namespace
}  // namespace croupier
