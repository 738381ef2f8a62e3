#ifndef CROUPIER_SELECTOR_LOOKAHEAD_H_
#define CROUPIER_SELECTOR_LOOKAHEAD_H_

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <deque>
#include <functional>
#include <future>
#include <thread>
#include <utility>

#include "absl/status/statusor.h"
#include "base/limits.h"
#include "base/thread_pool.h"
#include "sources/partitioned_source.h"

namespace croupier {

// Works on a source's partitions in several threads, a little ahead of a caller
// that takes the results in order. Only one thread may call Next.
template <typename T>
class Lookahead {
 public:
  // `work` is called once for each partition in [first, end), from several
  // threads at once. Whatever it uses must outlive the lookahead.
  Lookahead(const PartitionedSource& source, int64_t first, int64_t end,
            std::function<absl::StatusOr<T>(int64_t partition)> work)
      : work_(std::move(work)),
        next_(first),
        end_(end),
        depth_(DepthFor(source)),
        threads_(static_cast<int>(std::clamp<int64_t>(
            end - first, 1, std::min(depth_, ThreadsFor(source))))) {}

  // Waits for the work that has begun, and drops the rest.
  ~Lookahead() { dropped_ = true; }

  // Returns the result for the next partition, or OUT_OF_RANGE after the last.
  absl::StatusOr<T> Next() {
    for (; next_ < end_ && std::ssize(results_) < depth_; ++next_) {
      std::packaged_task<absl::StatusOr<T>()> task(
          [this, partition = next_]() -> absl::StatusOr<T> {
            if (dropped_) return absl::CancelledError("the work was dropped");
            return work_(partition);
          });
      results_.push_back(task.get_future());
      threads_.Schedule(std::move(task));
    }
    if (results_.empty()) return absl::OutOfRangeError("no partition is left");
    absl::StatusOr<T> result = results_.front().get();
    results_.pop_front();
    return result;
  }

 private:
  static constexpr int64_t kLocalThreads = 8;
  static constexpr int64_t kRemoteThreads = 16;
  // The partitions under way take about this much, unless a few are larger.
  static constexpr int64_t kBytes = 128 * kMiB;

  static bool IsRemote(const PartitionedSource& source) {
    return source.facts().linked && source.facts().linked->remote;
  }

  static int64_t ThreadsFor(const PartitionedSource& source) {
    if (IsRemote(source)) return kRemoteThreads;
    return std::clamp<int64_t>(std::thread::hardware_concurrency(), 2,
                               kLocalThreads);
  }

  // Returns how many partitions may be under way. With several for each thread,
  // a thread seldom waits for the caller.
  static int64_t DepthFor(const PartitionedSource& source) {
    const int64_t largest =
        source.LargestLikelyBytes(ColumnSet(source.schema()));
    return std::clamp<int64_t>(kBytes / std::max<int64_t>(largest, 1),
                               IsRemote(source) ? 8 : 2,
                               4 * ThreadsFor(source));
  }

  const std::function<absl::StatusOr<T>(int64_t)> work_;
  int64_t next_;
  const int64_t end_;
  const int64_t depth_;
  std::atomic<bool> dropped_ = false;
  std::deque<std::future<absl::StatusOr<T>>> results_;
  // This is declared last, so that its tasks end before the rest is destroyed.
  ThreadPool threads_;
};

}  // namespace croupier

#endif  // CROUPIER_SELECTOR_LOOKAHEAD_H_
