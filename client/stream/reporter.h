#ifndef CROUPIER_CLIENT_STREAM_REPORTER_H_
#define CROUPIER_CLIENT_STREAM_REPORTER_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <thread>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"
#include "client/connection/connection.h"
#include "client/loop_timer.h"
#include "order/deal.h"

namespace croupier {

// Tells the server where one reader of a run is, and where its time goes: at
// once, each second, and at the end. It has its own thread, so that a rank that
// hangs still reports. A report that fails is not repeated, since the next one
// says more.
class Reporter {
 public:
  // `timer` must outlive the reporter.
  Reporter(std::shared_ptr<Connection> connection, const ReaderOptions& options,
           const Deal& deal, std::optional<int64_t> leg,
           v1::StreamTransport transport, const LoopTimer& timer);
  ~Reporter();

  // Notes where the reader is. If `leg` has changed, the reader has finished
  // the one before. Thread-safe.
  void Set(const Cursor& cursor, std::optional<int64_t> leg,
           v1::StreamTransport transport);

 private:
  void Run(Connection& connection, v1::Progress progress);

  const LoopTimer& timer_;

  absl::Mutex mutex_;
  Cursor cursor_ ABSL_GUARDED_BY(mutex_);
  std::optional<int64_t> leg_ ABSL_GUARDED_BY(mutex_);
  v1::StreamTransport transport_ ABSL_GUARDED_BY(mutex_);
  // The finished legs that no report has taken yet.
  std::vector<int64_t> finished_ ABSL_GUARDED_BY(mutex_);
  bool closed_ ABSL_GUARDED_BY(mutex_) = false;

  std::jthread thread_;
};

}  // namespace croupier

#endif  // CROUPIER_CLIENT_STREAM_REPORTER_H_
