#ifndef CROUPIER_SAMPLES_BUFFER_POOL_H_
#define CROUPIER_SAMPLES_BUFFER_POOL_H_

#include <cstddef>
#include <deque>
#include <memory>

#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"

namespace croupier {

// Reuses the memory of batches that the caller has dropped. Fresh memory costs
// a page fault every 4 KiB, which takes longer than copying a batch into it.
// The pool is thread-safe, and must be owned by a shared_ptr.
class BufferPool : public std::enable_shared_from_this<BufferPool> {
 public:
  static constexpr size_t kAlignment = 64;

  // Returns an uninitialised buffer, which may outlive the pool.
  std::shared_ptr<char> Take(size_t bytes);

 private:
  struct Free {
    void operator()(char* data) const;
  };
  struct Buffer {
    std::unique_ptr<char, Free> data;
    size_t capacity = 0;
  };

  void GiveBack(Buffer buffer);

  absl::Mutex mutex_;
  // The buffer at the back was used last, and so is the likeliest to be in the
  // CPU's cache.
  std::deque<Buffer> spare_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace croupier

#endif  // CROUPIER_SAMPLES_BUFFER_POOL_H_
