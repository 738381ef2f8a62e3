#ifndef CROUPIER_CLIENT_STREAM_PREFETCHER_H_
#define CROUPIER_CLIENT_STREAM_PREFETCHER_H_

#include <cstdint>
#include <deque>
#include <memory>
#include <thread>

#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"
#include "client/stream/worker_stream.h"

namespace croupier {

// Reads a WorkerStream ahead, on a thread of its own. While the server reads
// ahead by itself, that thread would only add a wake-up to each frame, so it
// rests and the caller reads the stream. It takes over again near the end of
// an epoch, so as to open the next one early.
class Prefetcher {
 public:
  // The prefetcher reads on while fewer than `depth` batches are waiting. With
  // a `depth` of 0 it has no thread.
  Prefetcher(std::unique_ptr<WorkerStream> stream, int64_t depth);
  ~Prefetcher();

  // Returns what the stream's Next gave, in order. Do not call it after an
  // error or the end.
  absl::StatusOr<Delivery> Next();

  // Thread-safe.
  void Cancel() { stream_->Cancel(); }

 private:
  void Run();
  absl::StatusOr<Delivery> ReadDirectly();

  const std::unique_ptr<WorkerStream> stream_;
  const int64_t depth_;

  absl::Mutex mutex_;
  std::deque<absl::StatusOr<Delivery>> queue_ ABSL_GUARDED_BY(mutex_);
  int64_t waiting_ ABSL_GUARDED_BY(mutex_) = 0;
  // Whether it is the caller's turn to read the stream, once the queue is
  // empty.
  bool direct_ ABSL_GUARDED_BY(mutex_);
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;

  std::jthread thread_;
};

}  // namespace croupier

#endif  // CROUPIER_CLIENT_STREAM_PREFETCHER_H_
