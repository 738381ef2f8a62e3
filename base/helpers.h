#ifndef CROUPIER_BASE_HELPERS_H_
#define CROUPIER_BASE_HELPERS_H_

#include <cstdint>

#include "absl/functional/function_ref.h"

namespace croupier {

class ThreadPool;

// The threads that may help the calling one with a loop. By default there are
// none.
struct Helpers {
  // Calls `work(begin, end)` for stretches that together cover [0, size), and
  // returns when all are done. With helpers, a stretch has up to `grain` items.
  // The caller does whatever no helper has begun, so a busy pool delays
  // nothing.
  void ForEach(int64_t size, int64_t grain,
               absl::FunctionRef<void(int64_t, int64_t)> work) const;

  ThreadPool* pool = nullptr;
  int64_t threads = 0;
};

}  // namespace croupier

#endif  // CROUPIER_BASE_HELPERS_H_
