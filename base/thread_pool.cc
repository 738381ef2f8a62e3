#include "base/thread_pool.h"

#include <utility>

namespace croupier {

ThreadPool::ThreadPool(int threads) : idle_(threads) {
  for (int i = 0; i < threads; ++i) threads_.emplace_back([this] { Work(); });
}

ThreadPool::~ThreadPool() {
  {
    absl::MutexLock lock(mutex_);
    stopping_ = true;
  }
  threads_.clear();
}

void ThreadPool::Schedule(absl::AnyInvocable<void()> task) {
  absl::MutexLock lock(mutex_);
  tasks_.push_back(std::move(task));
}

void ThreadPool::Schedule(std::string_view key,
                          absl::AnyInvocable<void()> task) {
  absl::MutexLock lock(mutex_);
  const auto [queue, idle] = keyed_.try_emplace(std::string(key));
  queue->second.push_back(std::move(task));
  if (idle)
    tasks_.emplace_back([this, name = queue->first] { TakeTurn(name); });
}

int64_t ThreadPool::spare() const {
  absl::MutexLock lock(mutex_);
  return idle_ - std::ssize(tasks_);
}

void ThreadPool::TakeTurn(const std::string& key) {
  absl::AnyInvocable<void()> task;
  {
    absl::MutexLock lock(mutex_);
    task = std::move(keyed_[key].front());
    keyed_[key].pop_front();
  }
  std::exchange(task, nullptr)();
  absl::MutexLock lock(mutex_);
  if (keyed_[key].empty()) {
    keyed_.erase(key);
  } else {
    tasks_.emplace_back([this, name = key] { TakeTurn(name); });
  }
}

void ThreadPool::Work() {
  auto awake = [this]() ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return stopping_ || !tasks_.empty();
  };
  mutex_.lock();
  while (true) {
    mutex_.Await(absl::Condition(&awake));
    if (tasks_.empty()) break;
    absl::AnyInvocable<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    --idle_;
    mutex_.unlock();
    std::exchange(task, nullptr)();
    mutex_.lock();
    ++idle_;
  }
  mutex_.unlock();
}

}  // namespace croupier
