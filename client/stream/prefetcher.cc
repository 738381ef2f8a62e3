#include "client/stream/prefetcher.h"

#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/time/clock.h"
#include "base/status.h"
#include "client/interrupt.h"

namespace croupier {
namespace {

// Returns how much a delivery counts against the depth. An epoch's start counts
// too, or a worker with no steps would race through endless epochs.
int64_t Weight(const absl::StatusOr<Delivery>& delivery) {
  return delivery.ok() && delivery->block ? delivery->block->batches : 1;
}

bool IsLast(const absl::StatusOr<Delivery>& delivery) {
  return !delivery.ok() || (!delivery->epoch && !delivery->block);
}

}  // namespace

Prefetcher::Prefetcher(std::unique_ptr<WorkerStream> stream, int64_t depth)
    : stream_(std::move(stream)),
      depth_(depth),
      direct_(stream_->ServerReadsAhead(depth_)) {
  if (depth == 0) return;
  stream_->SetAwaitedSince(absl::InfiniteFuture());
  thread_ = std::jthread([this] { Run(); });
}

Prefetcher::~Prefetcher() {
  Cancel();
  absl::MutexLock lock(mutex_);
  stopping_ = true;
}

absl::StatusOr<Delivery> Prefetcher::Next() {
  if (depth_ == 0) return stream_->Next();
  auto filled = [this]() ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return !queue_.empty() || direct_;
  };
  const absl::Cleanup done = [this] {
    stream_->SetAwaitedSince(absl::InfiniteFuture());
  };
  for (bool first = true;; first = false) {
    {
      absl::MutexLock lock(mutex_);
      if (first && queue_.empty()) stream_->SetAwaitedSince(absl::Now());
      if (mutex_.AwaitWithTimeout(absl::Condition(&filled),
                                  InterruptScope::Slice())) {
        if (queue_.empty()) break;
        absl::StatusOr<Delivery> delivery = std::move(queue_.front());
        queue_.pop_front();
        waiting_ -= Weight(delivery);
        return delivery;
      }
    }
    CROUPIER_RETURN_IF_ERROR(InterruptScope::Check());
  }
  return ReadDirectly();
}

absl::StatusOr<Delivery> Prefetcher::ReadDirectly() {
  stream_->SetAwaitedSince(absl::Now());
  absl::StatusOr<Delivery> delivery = stream_->Next();
  if (!IsLast(delivery) && !stream_->ServerReadsAhead(depth_)) {
    absl::MutexLock lock(mutex_);
    direct_ = false;
  }
  return delivery;
}

void Prefetcher::Run() {
  auto wanted = [this]() ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return stopping_ || (waiting_ < depth_ && !direct_);
  };
  while (true) {
    if (absl::MutexLock lock(mutex_, absl::Condition(&wanted)); stopping_)
      return;
    absl::StatusOr<Delivery> delivery = stream_->Next();
    const bool last = IsLast(delivery);
    absl::MutexLock lock(mutex_);
    direct_ = !last && stream_->ServerReadsAhead(depth_);
    waiting_ += Weight(delivery);
    queue_.push_back(std::move(delivery));
    if (last) return;
  }
}

}  // namespace croupier
