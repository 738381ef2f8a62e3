#ifndef CROUPIER_CLIENT_STREAM_SHARED_FRAMES_H_
#define CROUPIER_CLIENT_STREAM_SHARED_FRAMES_H_

#include <cstdint>
#include <memory>
#include <optional>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "client/connection/segment_pool.h"
#include "proto/croupier.pb.h"
#include "samples/block.h"

namespace croupier {

// How many batches a reader wants made ahead, and how many more its caller is
// likely to hold at a time.
struct BatchCounts {
  int64_t ahead = 0;
  int64_t held = 0;
};

// The shared memory of one stream: it asks for a segment, and takes the
// stream's frames out of it. Not thread-safe.
class SharedFrames {
 public:
  // A wait calls this now and then, and gives up if it fails.
  using Check = absl::FunctionRef<absl::Status()>;

  struct Frame {
    v1::StreamResponse message;
    // This is set if the frame has whole batches. It is a view of their slot,
    // or a copy if the caller holds too many slots. A piece of a batch is
    // copied into the message instead.
    std::shared_ptr<const Block> block;
  };

  // `pool` must outlive the object. If it is null, nothing is asked for.
  SharedFrames(SegmentPool* pool, BatchCounts counts)
      : pool_(pool), counts_(counts) {}

  // Adds a request for a segment, if the client can take one.
  void Ask(v1::StreamRequest& request);

  // Takes the segment that the header offers, if any. The stream cannot go on
  // after an error, but a new one can.
  absl::Status Accept(const v1::StreamHeader& header, Check check);

  // Returns whether the server has agreed to put the frames in shared memory.
  bool agreed() const { return ahead_slots_ > 0; }
  // Returns whether the server is making as many batches ahead as were wanted,
  // and has yet to deliver its last.
  bool server_reads_ahead() const { return deep_enough_ && segment_; }

  // Waits for the next frame, or returns nullopt if the server has stopped.
  // `goes_on` says that the frame continues a batch.
  absl::StatusOr<std::optional<Frame>> Next(
      const std::shared_ptr<const v1::Schema>& schema, bool goes_on,
      BufferPool& buffers, Check check);

 private:
  SegmentPool* const pool_;
  const BatchCounts counts_;
  std::shared_ptr<MappedSegment> segment_;
  int64_t ahead_slots_ = 0;
  bool deep_enough_ = false;
};

}  // namespace croupier

#endif  // CROUPIER_CLIENT_STREAM_SHARED_FRAMES_H_
