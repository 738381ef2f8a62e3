#include "client/stream/reporter.h"

#include <random>
#include <utility>

namespace croupier {
namespace {

constexpr absl::Duration kInterval = absl::Seconds(1);
// Closing a reader waits for at most two reports, each with this timeout.
constexpr absl::Duration kTimeout = absl::Milliseconds(500);

}  // namespace

Reporter::Reporter(std::shared_ptr<Connection> connection,
                   const ReaderOptions& options, const Deal& deal,
                   std::optional<int64_t> leg, v1::StreamTransport transport,
                   const LoopTimer& timer)
    : timer_(timer), cursor_(deal.start()), leg_(leg), transport_(transport) {
  v1::Progress progress;
  progress.set_run(options.run);
  progress.set_source(options.source);
  progress.set_rank(deal.seat().rank);
  progress.set_world_size(deal.seat().world_size);
  progress.set_batch_size(deal.seat().batch_size);
  progress.set_reader(std::random_device()());
  thread_ = std::jthread([this, connection = std::move(connection), progress] {
    Run(*connection, progress);
  });
}

Reporter::~Reporter() {
  absl::MutexLock lock(mutex_);
  closed_ = true;
}

void Reporter::Set(const Cursor& cursor, std::optional<int64_t> leg,
                   v1::StreamTransport transport) {
  absl::MutexLock lock(mutex_);
  cursor_ = cursor;
  if (leg_ && leg_ != leg) finished_.push_back(*leg_);
  leg_ = leg;
  transport_ = transport;
}

void Reporter::Run(Connection& connection, v1::Progress progress) {
  for (absl::Duration pause; !progress.closed(); pause = kInterval) {
    {
      absl::MutexLock lock(mutex_);
      progress.set_closed(
          mutex_.AwaitWithTimeout(absl::Condition(&closed_), pause));
      progress.set_cursor(cursor_.Encode());
      progress.set_transport(transport_);
      progress.clear_leg();
      if (leg_) progress.set_leg(*leg_);
      for (const int64_t leg : std::exchange(finished_, {}))
        progress.add_finished_legs(leg);
    }
    *progress.mutable_times() = timer_.Read();
    const std::unique_ptr<Call> call =
        connection.Start("ReportProgress", Route::kFirst, kTimeout);
    v1::ReportProgressResponse response;
    if (call->WriteLast(progress)) call->Read(response);
    if (call->Finish().ok()) progress.clear_finished_legs();
  }
}

}  // namespace croupier
