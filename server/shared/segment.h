#ifndef CROUPIER_SERVER_SHARED_SEGMENT_H_
#define CROUPIER_SERVER_SHARED_SEGMENT_H_

#include <cstdint>
#include <deque>
#include <memory>
#include <span>
#include <string>

#include "absl/base/thread_annotations.h"
#include "absl/functional/any_invocable.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "base/descriptor.h"

namespace croupier {

class Lease;

// The server's side of the memory that it shares with one reader, and of the
// socket between them. The client decides when a slot is free, and grants it to
// the server for one frame. A stream only ever writes to the memory. An append
// is granted slots that the client has filled, and checks only its own copies.
// Thread-safe.
class Segment {
 public:
  // Makes a segment of zeros.
  static absl::StatusOr<std::shared_ptr<Segment>> Make(int64_t slots,
                                                       int64_t slot_bytes);

  // These two are secrets.
  const std::string& id() const { return id_; }
  const std::string& ticket() const { return ticket_; }
  int64_t slots() const { return slots_; }
  int64_t slot_bytes() const { return slot_bytes_; }
  int64_t bytes() const { return slots_ * slot_bytes_; }
  // Returns whether a stream is using the segment.
  bool leased() const;

  // Takes over `socket`, and sends the segment's file on it. Returns false,
  // and leaves `socket` alone, if the segment has been claimed before. The
  // epoll instance `events` must be watching the socket, and the segment tells
  // it which events matter.
  bool Claim(Descriptor& socket, int events);

  // Acts on an event of the socket. Returns false once the connection is over.
  bool Hear();

 private:
  friend class Lease;

  Segment(Descriptor file, std::shared_ptr<char> memory, int64_t slots,
          int64_t slot_bytes);

  void ReadGrants() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Ends the connection, which the client and the host both notice.
  void Close() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Calls `waiter_` if it has no more need to wait. Grants wake the host's
  // thread only while there is a waiter, so a busy stream wakes nobody.
  void Wake() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const std::shared_ptr<char> memory_;
  const int64_t slots_;
  const int64_t slot_bytes_;
  const std::string id_;
  const std::string ticket_;

  mutable absl::Mutex mutex_;
  // The claim closes the file, and sets the other two.
  Descriptor file_ ABSL_GUARDED_BY(mutex_);
  Descriptor socket_ ABSL_GUARDED_BY(mutex_);
  int events_ ABSL_GUARDED_BY(mutex_) = -1;
  // Whether `events_` reports grants.
  bool watched_ ABSL_GUARDED_BY(mutex_) = true;
  // A stream's unused grants pass to the next stream.
  std::deque<int64_t> granted_ ABSL_GUARDED_BY(mutex_);
  bool closed_ ABSL_GUARDED_BY(mutex_) = false;
  const Lease* lease_ ABSL_GUARDED_BY(mutex_) = nullptr;
  absl::AnyInvocable<void()> waiter_ ABSL_GUARDED_BY(mutex_);
};

// One stream's use of a segment. If the lease ends before the stream's last
// frame, the segment is closed, and the client looks to gRPC for the reason.
// Thread-safe.
class Lease {
 public:
  struct Slot {
    std::span<char> memory;
    // How many more slots have been granted.
    int64_t waiting;
  };

  // Returns null if the segment is closed, or has a lease already.
  static std::unique_ptr<Lease> Of(std::shared_ptr<Segment> segment);
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease() { End(); }

  // Returns whether Take has a slot to return, or is sure to fail.
  bool Ready();

  // Calls `ready` as soon as Ready is true. `ready` may run under the segment's
  // lock, so it must only schedule work.
  void WhenReady(absl::AnyInvocable<void()> ready);

  // Takes the slot that was granted first. Fails with CANCELLED if there is
  // none, or if the lease has ended.
  absl::StatusOr<Slot> Take();

  // Tells the client that the slot taken last is full, and that it ends with a
  // message of `message_bytes`. The `last` frame frees the segment for another
  // stream.
  void Deliver(uint32_t message_bytes, bool last);

  // Returns whether the client is still connected. One that lets go of its
  // segment may wipe the slots, but only after it has hung up.
  bool Connected();

  void End();

 private:
  explicit Lease(std::shared_ptr<Segment> segment);

  const std::shared_ptr<Segment> segment_;
};

}  // namespace croupier

#endif  // CROUPIER_SERVER_SHARED_SEGMENT_H_
