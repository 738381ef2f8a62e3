#ifndef CROUPIER_CLIENT_CONNECTION_MAPPED_SEGMENT_H_
#define CROUPIER_CLIENT_CONNECTION_MAPPED_SEGMENT_H_

#include <bitset>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "base/descriptor.h"
#include "base/limits.h"
#include "proto/croupier.pb.h"
#include "samples/block.h"

namespace croupier {

// The client's side of the memory that it shares with a server. Each slot is
// free, granted to the server for a frame, or held by views of a frame. The
// server writes only to granted slots, so a view never changes.
//
// A fork retires every segment, and gives each process its own copy-on-write
// mapping of the held slots. Thread-safe.
class MappedSegment : public std::enable_shared_from_this<MappedSegment> {
 public:
  // A process has at most this many segments, which bounds the descriptors and
  // the mappings that it spends on them.
  static constexpr int kMost = 128;

  struct Held {
    ReusedMemory slot;
    // The frame's StreamResponse, which lies at the end of the slot.
    std::string_view message;
    // The slot is free again once this and all its copies have gone.
    std::shared_ptr<const void> hold;
  };

  // Returns a segment with no memory yet, or null if there are too many. The
  // segment is retired when the last copy of the result goes: the server then
  // drops it, and only the held slots keep their memory.
  static std::shared_ptr<MappedSegment> Reserve();

  // Returns the lock that guards all segments. A fork takes it too, so it is
  // safe to use in the child.
  static std::mutex& Mutex();

  ~MappedSegment();

  // Gets the memory of a new segment from the server. While it waits, it calls
  // `check` now and then, and gives up if that fails.
  absl::Status Claim(const v1::SegmentInfo& info,
                     absl::FunctionRef<absl::Status()> check);

  // Returns the server's id for the segment, or "" before Claim.
  const std::string& id() const { return id_; }
  bool retired() const;

  // Grants free slots until the server has `ahead` of them. Returns false if
  // too few are free for that.
  bool Grant(int64_t ahead);

  // Waits for the server to fill the slot that was granted first, and holds it.
  // Returns nullopt if the connection has ended. For `check`, see Claim.
  absl::StatusOr<std::optional<Held>> Take(
      absl::FunctionRef<absl::Status()> check);

  // For an append: has `fill` write `bytes` to a free slot, and grants it for
  // the server to read. Returns false if no slot is to be had soon.
  bool Lend(int64_t bytes, absl::FunctionRef<void(char*)> fill);

 private:
  MappedSegment() = default;

  // Holds a slot that is free, or that the server has finished reading.
  std::optional<int64_t> TakeFree();

  static void RetireAllForFork();
  // Waits a short while for a message, and returns whether one may have come.
  bool Await() const;
  absl::Status Map(const v1::SegmentInfo& info);
  // The caller of these three holds the lock.
  absl::StatusOr<Held> Hold(std::string_view notice);
  void Retire();
  void Discard(int64_t slot) const;

  void Release(int64_t slot);

  std::string id_;
  int64_t slots_ = 0;
  int64_t slot_bytes_ = 0;
  Descriptor socket_;
  Descriptor file_;
  std::shared_ptr<char> memory_;

  // The slot at the back was used last, and so is the likeliest to be in the
  // processor's cache. Slots that are never needed take no memory.
  std::vector<int64_t> free_;
  std::deque<int64_t> granted_;
  std::bitset<kMaxSlots> held_;
  // The slots that have been granted at some time.
  std::bitset<kMaxSlots> allocated_;
  bool retired_ = false;
};

}  // namespace croupier

#endif  // CROUPIER_CLIENT_CONNECTION_MAPPED_SEGMENT_H_
