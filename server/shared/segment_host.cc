#include "server/shared/segment_host.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <functional>
#include <iostream>

#include "base/bytes.h"
#include "base/limits.h"
#include "base/local_socket.h"
#include "base/secrets.h"
#include "base/status.h"

namespace croupier {
namespace {

// A slot is whole pages on any processor, so a client can free it by itself.
constexpr int64_t kSlotUnit = 64 * kKiB;
// The server fills one slot while the client takes another, and has a third in
// hand in case the client is late.
constexpr int64_t kLeastAhead = 3;
// A loop holds its last batch until it has the next.
constexpr int64_t kLeastHeld = 2;
// A segment takes fewer slots than it would like if that leaves room for the
// ranks of a usual host.
constexpr int64_t kSharers = 8;
constexpr int64_t kMostStrangers = 128;

// A segment takes up to two descriptors, and a stranger one. Most must be left
// for gRPC and RocksDB.
int64_t MostSegments() {
  rlimit files = {};
  getrlimit(RLIMIT_NOFILE, &files);
  return static_cast<int64_t>(std::min<rlim_t>(files.rlim_cur / 16, 4096));
}

// Until a segment says otherwise, each arrival on its socket is reported once.
bool Watch(const Descriptor& events, const Descriptor& watched) {
  epoll_event event = {.events = EPOLLIN | EPOLLET,
                       .data = {.fd = watched.get()}};
  return epoll_ctl(events.get(), EPOLL_CTL_ADD, watched.get(), &event) == 0;
}

}  // namespace

SegmentHost::SegmentHost(int64_t budget)
    : budget_(budget), scope_(LocalSocketScope()) {
  if (budget == 0) return;
  if (const absl::Status status = Listen(); !status.ok()) {
    std::cerr << "warning: every stream will use gRPC: " << status.message()
              << '\n';
    return;
  }
  thread_ = std::jthread([this] { Serve(); });
}

SegmentHost::~SegmentHost() {
  if (thread_.joinable()) eventfd_write(stop_.get(), 1);
}

absl::Status SegmentHost::Listen() {
  events_ = Descriptor(epoll_create1(EPOLL_CLOEXEC));
  stop_ = Descriptor(eventfd(0, EFD_CLOEXEC));
  if (!Watch(events_, stop_))
    return absl::ErrnoToStatus(errno, "cannot watch local sockets");
  CROUPIER_ASSIGN_OR_RETURN(
      handover_,
      HandoverSocket::Open(std::min(MostSegments(), kMostStrangers),
                           std::bind_front(&SegmentHost::Claim, this)));
  return absl::OkStatus();
}

std::vector<std::shared_ptr<Segment>> SegmentHost::Segments() const {
  std::vector<std::shared_ptr<Segment>> live;
  for (const auto& known : segments_) {
    if (auto segment = known.lock()) live.push_back(std::move(segment));
  }
  return live;
}

SegmentHost::Stats SegmentHost::stats() const {
  Stats stats;
  absl::MutexLock lock(mutex_);
  for (const auto& segment : Segments()) {
    stats.bytes += segment->bytes();
    stats.streams += segment->leased() ? 1 : 0;
  }
  return stats;
}

std::unique_ptr<Lease> SegmentHost::Offer(const v1::SegmentRequest& request,
                                          int64_t frame_bytes,
                                          int64_t frame_batches,
                                          v1::SegmentInfo& info) {
  if (!handover_ || request.scope() != scope_) return nullptr;
  const int64_t slot_bytes = CeilDiv(frame_bytes, kSlotUnit) * kSlotUnit;
  auto frames = [&](int64_t batches) {
    return std::min(CeilDiv(std::max<int64_t>(batches, 0), frame_batches),
                    kMaxSlots);
  };
  const int64_t ahead = std::max(frames(request.ahead_batches()), kLeastAhead);
  const int64_t slots =
      std::clamp(std::min(ahead + frames(request.held_batches()) + kLeastHeld,
                          budget_ / kSharers / slot_bytes),
                 kLeastAhead + kLeastHeld, kMaxSlots);

  absl::MutexLock lock(mutex_);
  std::shared_ptr<Segment> segment;
  for (const auto& [socket, known] : claimed_) {
    if (SameSecret(known->id(), request.reuse()) &&
        known->slot_bytes() >= slot_bytes && known->slots() >= slots)
      segment = known;
  }
  std::unique_ptr<Lease> lease = segment ? Lease::Of(segment) : nullptr;
  if (!lease) {
    if (!MakeRoom(slots * slot_bytes)) return nullptr;
    segment = Segment::Make(slots, slot_bytes).value_or(nullptr);
    if (!segment) return nullptr;
    segments_.push_back(segment);
    lease = Lease::Of(segment);
    info.set_socket(handover_->name());
    info.set_ticket(segment->ticket());
  }
  info.set_id(segment->id());
  info.set_slots(segment->slots());
  info.set_slot_bytes(segment->slot_bytes());
  info.set_ahead_slots(std::min(ahead, slots - kLeastHeld));
  info.set_ahead_batches(info.ahead_slots() * frame_batches);
  return lease;
}

bool SegmentHost::MakeRoom(int64_t bytes) {
  std::erase_if(segments_, [](const auto& known) { return known.expired(); });
  int64_t excess_bytes = bytes - budget_;
  int64_t excess_segments = std::ssize(segments_) + 1 - MostSegments();
  for (const auto& segment : Segments()) excess_bytes += segment->bytes();
  auto fits = [&] { return excess_bytes <= 0 && excess_segments <= 0; };
  std::vector<int> idle;
  for (const auto& [socket, segment] : claimed_) {
    if (fits()) break;
    // A stream may still be writing to a segment that has another owner.
    if (segment.use_count() > 1) continue;
    idle.push_back(socket);
    excess_bytes -= segment->bytes();
    --excess_segments;
  }
  if (!fits()) return false;
  for (const int socket : idle) claimed_.erase(socket);
  return true;
}

void SegmentHost::Serve() {
  while (true) {
    std::array<epoll_event, 64> events;
    const int count =
        epoll_wait(events_.get(), events.data(), events.size(), -1);
    absl::MutexLock lock(mutex_);
    for (int i = 0; i < count; ++i) {
      const int socket = events[i].data.fd;
      if (socket == stop_.get()) return;
      const auto claimed = claimed_.find(socket);
      if (claimed != claimed_.end() && !claimed->second->Hear())
        claimed_.erase(claimed);
    }
  }
}

void SegmentHost::Claim(std::string_view ticket, Descriptor& socket) {
  const int number = socket.get();
  absl::MutexLock lock(mutex_);
  for (const auto& segment : Segments()) {
    if (SameSecret(segment->ticket(), ticket) && Watch(events_, socket) &&
        segment->Claim(socket, events_.get()) && segment->Hear())
      claimed_.emplace(number, segment);
  }
}

}  // namespace croupier
