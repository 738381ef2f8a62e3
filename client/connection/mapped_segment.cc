#include "client/connection/mapped_segment.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include <set>
#include <utility>

#include "absl/log/check.h"
#include "absl/time/clock.h"
#include "base/bytes.h"
#include "base/limits.h"
#include "base/local_socket.h"
#include "base/shared_file.h"
#include "base/status.h"
#include "client/connection/call.h"

namespace croupier {
namespace {

constexpr absl::Duration kLongestClaim = absl::Seconds(5);
constexpr int kPollMs = 50;

// It is never destroyed, since other threads may read while the process exits.
std::set<MappedSegment*>& AllSegments() {
  static auto* const all = new std::set<MappedSegment*>;
  return *all;
}

}  // namespace

// A child can unlock a std::mutex that had waiters in the parent, but not an
// absl::Mutex.
std::mutex& MappedSegment::Mutex() {
  static auto* const mutex = [] {
    auto* made = new std::mutex;
    auto unlock = [] { Mutex().unlock(); };
    pthread_atfork(RetireAllForFork, unlock, unlock);
    return made;
  }();
  return *mutex;
}

std::shared_ptr<MappedSegment> MappedSegment::Reserve() {
  const std::shared_ptr<MappedSegment> segment(new MappedSegment);
  {
    const std::scoped_lock lock(Mutex());
    if (AllSegments().size() == kMost) return nullptr;
    AllSegments().insert(segment.get());
  }
  return {segment.get(), [segment](MappedSegment*) {
            const std::scoped_lock lock(Mutex());
            segment->Retire();
          }};
}

MappedSegment::~MappedSegment() {
  const std::scoped_lock lock(Mutex());
  AllSegments().erase(this);
  // A fork must not come between the two, or the child would keep these.
  memory_.reset();
  file_ = Descriptor();
}

absl::Status MappedSegment::Claim(const v1::SegmentInfo& info,
                                  absl::FunctionRef<absl::Status()> check) {
  CROUPIER_RETURN_IF_ERROR(CheckRange("slots", info.slots(), 1, kMaxSlots));
  CROUPIER_RETURN_IF_ERROR(
      CheckRange("slot size", info.slot_bytes(), 1, 2 * kMaxBatchBytes));
  if (info.slot_bytes() % getpagesize() != 0)
    return Invalid("a slot is not whole pages");
  {
    const std::scoped_lock lock(Mutex());
    if (retired_) return PausedForFork();
    CROUPIER_ASSIGN_OR_RETURN(socket_, ConnectLocally(info.socket()));
    CROUPIER_RETURN_IF_ERROR(SendPacket(socket_, info.ticket()));
  }
  const absl::Time deadline = absl::Now() + kLongestClaim;
  while (!Await() && absl::Now() < deadline) CROUPIER_RETURN_IF_ERROR(check());
  return Map(info);
}

bool MappedSegment::Await() const {
  pollfd awaited = {.events = POLLIN};
  {
    const std::scoped_lock lock(Mutex());
    if (retired_) return true;
    awaited.fd = socket_.get();
  }
  return poll(&awaited, 1, kPollMs) > 0;
}

absl::Status MappedSegment::Map(const v1::SegmentInfo& info) {
  const std::scoped_lock lock(Mutex());
  if (retired_) return PausedForFork();
  CROUPIER_ASSIGN_OR_RETURN(const auto id, ReceivePacket(socket_, &file_));
  if (id != info.id()) return Conflict("the server has not handed it over");
  CROUPIER_ASSIGN_OR_RETURN(
      memory_, MapSharedFile(file_, info.slots() * info.slot_bytes()));
  id_ = info.id();
  slots_ = info.slots();
  slot_bytes_ = info.slot_bytes();
  for (int64_t slot = slots_; slot-- > 0;) free_.push_back(slot);
  return absl::OkStatus();
}

bool MappedSegment::retired() const {
  const std::scoped_lock lock(Mutex());
  return retired_;
}

bool MappedSegment::Grant(int64_t ahead) {
  const std::scoped_lock lock(Mutex());
  std::string slots;
  for (; std::ssize(granted_) < ahead && !free_.empty(); free_.pop_back()) {
    const int64_t slot = granted_.emplace_back(free_.back());
    slots.push_back(static_cast<char>(slot));
    // The kernel charges a page to the container that allocates it. That should
    // be the client's, which can keep it for as long as it likes.
    if (!allocated_[slot])
      fallocate(file_.get(), 0, slot * slot_bytes_, slot_bytes_);
    allocated_.set(slot);
  }
  // If the grant cannot be sent, closing the socket makes the server end the
  // stream, which would otherwise wait for ever.
  if (!slots.empty() && !SendPacket(socket_, slots).ok())
    shutdown(socket_.get(), SHUT_RDWR);
  return std::ssize(granted_) >= ahead;
}

absl::StatusOr<std::optional<MappedSegment::Held>> MappedSegment::Take(
    absl::FunctionRef<absl::Status()> check) {
  while (true) {
    {
      const std::scoped_lock lock(Mutex());
      if (retired_) return PausedForFork();
      const auto packet = ReceivePacket(socket_);
      if (!packet.ok()) return std::nullopt;
      if (const std::optional<std::string>& notice = *packet)
        return Hold(*notice);
    }
    if (!Await()) CROUPIER_RETURN_IF_ERROR(check());
  }
}

absl::StatusOr<MappedSegment::Held> MappedSegment::Hold(
    std::string_view notice) {
  if (granted_.empty() || notice.size() != sizeof(uint32_t) ||
      Load<uint32_t>(notice.data()) > slot_bytes_)
    return absl::DataLossError("the server announced a frame that cannot be");
  const int64_t slot = granted_.front();
  granted_.pop_front();
  held_.set(slot);
  const std::string_view bytes(memory_.get() + slot * slot_bytes_, slot_bytes_);
  return Held{{bytes, memory_},
              bytes.substr(bytes.size() - Load<uint32_t>(notice.data())),
              {bytes.data(), [self = shared_from_this(), slot](const void*) {
                 self->Release(slot);
               }}};
}

std::optional<int64_t> MappedSegment::TakeFree() {
  const std::scoped_lock lock(Mutex());
  while (!granted_.empty() && ReceivePacket(socket_).value_or(std::nullopt)) {
    free_.push_back(granted_.front());
    granted_.pop_front();
  }
  if (free_.empty()) return std::nullopt;
  const int64_t slot = free_.back();
  free_.pop_back();
  held_.set(slot);
  return slot;
}

bool MappedSegment::Lend(int64_t bytes, absl::FunctionRef<void(char*)> fill) {
  if (bytes > slot_bytes_) return false;
  std::optional<int64_t> slot = TakeFree();
  if (!slot && Await()) slot = TakeFree();
  if (!slot) return false;
  fill(memory_.get() + *slot * slot_bytes_);
  const std::scoped_lock lock(Mutex());
  held_.reset(*slot);
  if (retired_ ||
      !SendPacket(socket_, std::string(1, static_cast<char>(*slot))).ok())
    return false;
  granted_.push_back(*slot);
  return true;
}

void MappedSegment::Release(int64_t slot) {
  const std::scoped_lock lock(Mutex());
  held_.reset(slot);
  retired_ ? Discard(slot) : free_.push_back(slot);
}

// After a fork there is no file, since the other process may still view the
// slot.
void MappedSegment::Discard(int64_t slot) const {
  if (!file_) return;
  fallocate(file_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
            slot * slot_bytes_, slot_bytes_);
}

void MappedSegment::Retire() {
  retired_ = true;
  // Unlike closing it, this ends the connection while a poll is using it.
  if (socket_) shutdown(socket_.get(), SHUT_RDWR);
  socket_ = Descriptor();
  for (const int64_t slot : std::exchange(free_, {})) Discard(slot);
  for (const int64_t slot : std::exchange(granted_, {})) Discard(slot);
}

// Batches are writable, and neither process may see what the other writes. The
// new mapping replaces the old one at once, so other threads may go on using
// their batches meanwhile. The lock stays held until the fork is over.
void MappedSegment::RetireAllForFork() {
  Mutex().lock();
  for (MappedSegment* segment : AllSegments()) {
    segment->Retire();
    const Descriptor file = std::move(segment->file_);
    const int64_t bytes = segment->slot_bytes_;
    for (int64_t slot = 0; file && slot < segment->slots_; ++slot) {
      if (!segment->held_[slot]) continue;
      PCHECK(mmap(segment->memory_.get() + slot * bytes, bytes,
                  PROT_READ | PROT_WRITE,
                  MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE, file.get(),
                  slot * bytes) != MAP_FAILED)
          << "cannot make Croupier's batches private for a fork";
    }
  }
}

}  // namespace croupier
