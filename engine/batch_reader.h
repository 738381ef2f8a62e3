#ifndef CROUPIER_ENGINE_BATCH_READER_H_
#define CROUPIER_ENGINE_BATCH_READER_H_

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/framer.h"
#include "engine/locator.h"
#include "engine/sink.h"
#include "engine/stream_plan.h"

namespace croupier {

// One frame of a stream. It has some whole batches of equal size, or a part of
// one batch.
struct BatchFrame {
  Filled filled;
  // The number of batches that end in this frame. If it is 0, the next frame
  // goes on with the same batch.
  int64_t batches = 0;
  // The deal's step of the frame's first batch.
  int64_t step = 0;
  // These two are set when a batch of buckets ends: the number of samples in
  // each of its buckets, and in those of the whole step without padding.
  std::vector<int64_t> bucket_sizes;
  int64_t global_real_samples = 0;
  // These two are for a pool's stream: see v1::PoolShare.
  std::vector<uint32_t> indices;
  int64_t batch_samples = 0;
};

// Describes the frames that suit a plan, for a sink of a fixed size.
struct FrameSize {
  // The Sink::room() in which a batch seldom needs more than one frame.
  int64_t room;
  // About how many batches such a frame has.
  int64_t batches;
};
FrameSize BestFrameSize(const StreamPlan& plan);

// Reads one worker's batches of one epoch, a frame at a time. It holds no
// partition between frames, so a reader that stalls delays nobody. Not
// thread-safe.
class BatchReader {
 public:
  BatchReader(PartitionCache& cache, WindowUsage& usage, StreamPlan plan);
  BatchReader(const BatchReader&) = delete;
  BatchReader& operator=(const BatchReader&) = delete;

  const StreamPlan& plan() const { return plan_; }
  // Returns how many batches have ended.
  int64_t batches_read() const { return batches_read_; }
  bool done() const { return batches_read_ == plan_.batches; }

  // Puts the next frame into an empty sink. May block on the disk. Do not call
  // it once done(), or after an error.
  absl::StatusOr<BatchFrame> Next(Sink& sink);

 private:
  // Returns the positions to offer the framer: whole batches, or a part of one.
  std::vector<int64_t> NextPositions(const Hand& hand, const Sink& sink) const;

  // Returns where the buckets at `count` positions from `first` on are.
  Located LocateBuckets(int64_t first, int64_t count, bool read_ahead);

  // Asks for the rows of the next few batches, if rows come over the network.
  void ReadRowsAhead();

  const StreamPlan plan_;
  const int64_t job_frame_bytes_;
  Framer framer_;
  Locator locator_;
  int64_t batches_read_ = 0;
  // The rows of the batches before this one have been asked for.
  int64_t asked_;
  // These two count what has gone of the batch that has not ended yet.
  int64_t samples_read_ = 0;
  int64_t bytes_read_ = 0;
};

}  // namespace croupier

#endif  // CROUPIER_ENGINE_BATCH_READER_H_
