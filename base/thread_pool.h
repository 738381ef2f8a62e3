#ifndef CROUPIER_BASE_THREAD_POOL_H_
#define CROUPIER_BASE_THREAD_POOL_H_

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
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

  // Like Schedule, but the tasks that have the same key run one at a time, in
  // order. A task holds no thread while it waits for its turn, so a long queue
  // for one key does not delay the others.
  void Schedule(std::string_view key, absl::AnyInvocable<void()> task);

  int64_t threads() const { return std::ssize(threads_); }
  // Returns how many threads a new task would find free. It is negative if
  // tasks are waiting for a thread.
  int64_t spare() const;

 private:
  void Work();
  // Runs the next task of a key, and then queues the key again.
  void TakeTurn(const std::string& key);

  mutable absl::Mutex mutex_;
  // Counts the threads that are running no task.
  int64_t idle_ ABSL_GUARDED_BY(mutex_);
  std::deque<absl::AnyInvocable<void()>> tasks_ ABSL_GUARDED_BY(mutex_);
  // The waiting tasks of each key that has a turn queued or running.
  std::map<std::string, std::deque<absl::AnyInvocable<void()>>> keyed_
      ABSL_GUARDED_BY(mutex_);
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;

  std::vector<std::jthread> threads_;
};

// Where a task goes: a pool and, if it must wait for other tasks, their key.
class TaskQueue {
 public:
  // NOLINTNEXTLINE(google-explicit-constructor): a pool is the plainest queue.
  TaskQueue(ThreadPool& pool, std::optional<std::string> key = std::nullopt)
      : pool_(pool), key_(std::move(key)) {}

  void Schedule(absl::AnyInvocable<void()> task) const {
    key_ ? pool_.Schedule(*key_, std::move(task))
         : pool_.Schedule(std::move(task));
  }

 private:
  ThreadPool& pool_;
  std::optional<std::string> key_;
};

}  // namespace croupier

#endif  // CROUPIER_BASE_THREAD_POOL_H_
