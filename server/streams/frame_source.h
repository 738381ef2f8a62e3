#ifndef CROUPIER_SERVER_STREAMS_FRAME_SOURCE_H_
#define CROUPIER_SERVER_STREAMS_FRAME_SOURCE_H_

#include <cstdint>
#include <optional>

#include "absl/functional/any_invocable.h"
#include "absl/status/statusor.h"
#include "engine/partition_cache.h"

namespace croupier {

// A message in which samples leave the server.
template <typename Message>
struct Frame {
  Message message;
  // Counts the frame against the cache's budget until it has been sent.
  PartitionCache::Hold charge;
  // Whether the client has the frame already, in shared memory.
  bool delivered = false;
  // These are for the metrics. `awaited` says that the client had taken nearly
  // all earlier frames when a delivered one was begun.
  int64_t samples = 0;
  int64_t bytes = 0;
  bool awaited = false;
};

// Makes the frames of one call.
template <typename Message>
class FrameSource {
 public:
  virtual ~FrameSource() = default;

  // Returns nothing after the last frame. May block on the disk.
  virtual absl::StatusOr<std::optional<Frame<Message>>> Next() = 0;

  // Returns whether the client has room for another frame. Call Next only then.
  virtual bool Ready() { return true; }

  // Calls `ready` once the client has room for another frame. `ready` may
  // run on any thread and under a lock, so it must only schedule work.
  virtual void WhenReady(absl::AnyInvocable<void()> ready) { ready(); }

  // Ends the present wait of WhenReady, and any later one. It is the only
  // method that may be called while another runs.
  virtual void StopWaiting() {}
};

}  // namespace croupier

#endif  // CROUPIER_SERVER_STREAMS_FRAME_SOURCE_H_
