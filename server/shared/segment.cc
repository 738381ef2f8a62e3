#include "server/shared/segment.h"

#include <sys/epoll.h>
#include <sys/socket.h>

#include <optional>
#include <utility>

#include "base/bytes.h"
#include "base/local_socket.h"
#include "base/random_id.h"
#include "base/shared_file.h"
#include "base/status.h"

namespace croupier {

absl::StatusOr<std::shared_ptr<Segment>> Segment::Make(int64_t slots,
                                                       int64_t slot_bytes) {
  CROUPIER_ASSIGN_OR_RETURN(Descriptor file,
                            MakeSharedFile(slots * slot_bytes));
  CROUPIER_ASSIGN_OR_RETURN(auto memory,
                            MapSharedFile(file, slots * slot_bytes));
  return std::shared_ptr<Segment>(
      new Segment(std::move(file), std::move(memory), slots, slot_bytes));
}

Segment::Segment(Descriptor file, std::shared_ptr<char> memory, int64_t slots,
                 int64_t slot_bytes)
    : memory_(std::move(memory)),
      slots_(slots),
      slot_bytes_(slot_bytes),
      id_(RandomId()),
      ticket_(RandomId()),
      file_(std::move(file)) {}

bool Segment::leased() const {
  absl::MutexLock lock(mutex_);
  return lease_ != nullptr;
}

bool Segment::Claim(Descriptor& socket, int events) {
  absl::MutexLock lock(mutex_);
  const Descriptor file = std::move(file_);
  if (!file) return false;
  socket_ = std::move(socket);
  events_ = events;
  // The id shows the client that this socket is its server's.
  if (closed_ || !SendPacket(socket_, id_, file).ok()) Close();
  return true;
}

bool Segment::Hear() {
  absl::MutexLock lock(mutex_);
  ReadGrants();
  Wake();
  return !closed_;
}

void Segment::ReadGrants() {
  while (socket_ && !closed_) {
    const auto packet = ReceivePacket(socket_);
    if (!packet.ok()) return Close();
    const std::optional<std::string>& slots = *packet;
    if (!slots) return;
    for (const uint8_t slot : *slots) {
      if (slot >= slots_ || std::ssize(granted_) == slots_) return Close();
      granted_.push_back(slot);
    }
  }
}

void Segment::Close() {
  closed_ = true;
  granted_.clear();
  if (socket_) shutdown(socket_.get(), SHUT_RDWR);
}

void Segment::Wake() {
  if (waiter_ && (closed_ || !granted_.empty()))
    std::exchange(waiter_, nullptr)();
  const bool waiting = waiter_ != nullptr;
  if (!socket_ || std::exchange(watched_, waiting) == waiting) return;
  epoll_event event = {
      .events = EPOLLET | EPOLLRDHUP | (waiting ? EPOLLIN : 0U),
      .data = {.fd = socket_.get()}};
  epoll_ctl(events_, EPOLL_CTL_MOD, socket_.get(), &event);
}

Lease::Lease(std::shared_ptr<Segment> segment) : segment_(std::move(segment)) {}

std::unique_ptr<Lease> Lease::Of(std::shared_ptr<Segment> segment) {
  Segment& leased = *segment;
  std::unique_ptr<Lease> lease(new Lease(std::move(segment)));
  absl::MutexLock lock(leased.mutex_);
  if (leased.closed_ || leased.lease_ != nullptr) return nullptr;
  leased.lease_ = lease.get();
  return lease;
}

bool Lease::Ready() {
  absl::MutexLock lock(segment_->mutex_);
  segment_->ReadGrants();
  return segment_->closed_ || !segment_->granted_.empty();
}

// Once `ready` has been called, another thread may destroy the lease. The
// destructor takes the lock, and so waits until this call is over.
void Lease::WhenReady(absl::AnyInvocable<void()> ready) {
  absl::MutexLock lock(segment_->mutex_);
  if (segment_->lease_ != this) return ready();
  segment_->waiter_ = std::move(ready);
  segment_->Wake();
}

absl::StatusOr<Lease::Slot> Lease::Take() {
  Segment& segment = *segment_;
  absl::MutexLock lock(segment.mutex_);
  if (segment.lease_ != this || segment.granted_.empty())
    return absl::CancelledError("the reader has let go of its shared memory");
  const int64_t number = segment.granted_.front();
  segment.granted_.pop_front();
  return Slot{{segment.memory_.get() + number * segment.slot_bytes_,
               static_cast<size_t>(segment.slot_bytes_)},
              std::ssize(segment.granted_)};
}

void Lease::Deliver(uint32_t message_bytes, bool last) {
  std::string packet;
  AppendValue(message_bytes, packet);
  absl::MutexLock lock(segment_->mutex_);
  if (segment_->lease_ != this) return;
  if (last) segment_->lease_ = nullptr;
  if (!SendPacket(segment_->socket_, packet).ok()) segment_->Close();
}

bool Lease::Connected() {
  absl::MutexLock lock(segment_->mutex_);
  segment_->ReadGrants();
  return !segment_->closed_;
}

void Lease::End() {
  absl::MutexLock lock(segment_->mutex_);
  if (segment_->lease_ != this) return;
  segment_->lease_ = nullptr;
  segment_->Close();
  segment_->Wake();
}

}  // namespace croupier
