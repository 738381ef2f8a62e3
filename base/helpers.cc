#include "base/helpers.h"

#include <algorithm>
#include <atomic>
#include <memory>

#include "absl/synchronization/blocking_counter.h"
#include "base/bytes.h"
#include "base/thread_pool.h"

namespace croupier {
namespace {

// Waking a thread takes about as long as a stretch does.
constexpr int64_t kStretchesForEachHelper = 4;

// A helper may start after the loop is over, and then finds no stretch left.
struct Loop {
  void Run() {
    for (int64_t begin = 0; (begin = next.fetch_add(grain)) < size;) {
      work(begin, std::min(begin + grain, size));
      left.DecrementCount();
    }
  }

  const int64_t size;
  const int64_t grain;
  const absl::FunctionRef<void(int64_t, int64_t)> work;
  absl::BlockingCounter left{static_cast<int>(CeilDiv(size, grain))};
  std::atomic<int64_t> next = 0;
};

}  // namespace

void Helpers::ForEach(int64_t size, int64_t grain,
                      absl::FunctionRef<void(int64_t, int64_t)> work) const {
  const int64_t wanted =
      std::min(threads, size / grain / kStretchesForEachHelper);
  if (wanted <= 0) return work(0, size);
  const std::shared_ptr<Loop> loop(new Loop{size, grain, work});
  for (int64_t i = 0; i < wanted; ++i) pool->Schedule([loop] { loop->Run(); });
  loop->Run();
  loop->left.Wait();
}

}  // namespace croupier
