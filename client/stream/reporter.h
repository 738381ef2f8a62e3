#ifndef CROUPIER_CLIENT_STREAM_REPORTER_H_
#define CROUPIER_CLIENT_STREAM_REPORTER_H_

#include <memory>
#include <thread>

#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"
#include "client/connection/connection.h"
#include "order/deal.h"

namespace croupier {

// Tells the server where one reader of a run is: at once, each second, and at
// the end. It has its own thread, so that a rank that hangs still reports.
// Reports that fail are dropped.
class Reporter {
 public:
  Reporter(std::shared_ptr<Connection> connection, const ReaderOptions& options,
           const Deal& deal);
  ~Reporter();

  // Thread-safe.
  void Set(const Cursor& cursor);

 private:
  void Run(Connection& connection, v1::Progress progress);

  absl::Mutex mutex_;
  Cursor cursor_ ABSL_GUARDED_BY(mutex_);
  bool closed_ ABSL_GUARDED_BY(mutex_) = false;

  std::jthread thread_;
};

}  // namespace croupier

#endif  // CROUPIER_CLIENT_STREAM_REPORTER_H_
