#ifndef CROUPIER_BASE_THREAD_POOL_H_
#define CROUPIER_BASE_THREAD_POOL_H_

#include <deque>
#include <thread>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/functional/any_invocable.h"
#include "absl/synchronization/mutex.h"

namespace croupier {

// A fixed number of threads that start tasks in the order given. Thread-safe.
class ThreadPool {
 public:
  explicit ThreadPool(int threads);
  // Waits for every task, including tasks that other tasks schedule meanwhile.
  ~ThreadPool();

  // Never blocks.
  void Schedule(absl::AnyInvocable<void()> task);

 private:
  void Work();

  absl::Mutex mutex_;
  std::deque<absl::AnyInvocable<void()>> tasks_ ABSL_GUARDED_BY(mutex_);
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;

  std::vector<std::jthread> threads_;
};

}  // namespace croupier

#endif  // CROUPIER_BASE_THREAD_POOL_H_
