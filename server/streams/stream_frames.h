#ifndef CROUPIER_SERVER_STREAMS_STREAM_FRAMES_H_
#define CROUPIER_SERVER_STREAMS_STREAM_FRAMES_H_

#include <memory>
#include <optional>
#include <utility>

#include "absl/status/statusor.h"
#include "engine/batch_reader.h"
#include "proto/croupier.pb.h"
#include "server/shared/segment_host.h"
#include "server/streams/frame_source.h"

namespace croupier {

// The frames of a Stream call: a header, and then one worker's batches.
class StreamFrames final : public FrameSource<v1::StreamResponse> {
 public:
  // `leg` is the stream's leg in its run's history, if it has one.
  StreamFrames(PartitionCache& cache, WindowUsage& usage, StreamPlan plan,
               std::optional<int64_t> leg = std::nullopt)
      : reader_(cache, usage, std::move(plan)), leg_(leg) {}

  // Puts the samples in shared memory, if `host` has a segment for them. Call
  // it before the first frame. Spare threads of `pool` help with the frames
  // that the client is waiting for.
  void Share(SegmentHost& host, const v1::SegmentRequest& request,
             ThreadPool& pool);

  absl::StatusOr<std::optional<Frame<v1::StreamResponse>>> Next() override;
  bool Ready() override;
  void WhenReady(absl::AnyInvocable<void()> ready) override;
  void StopWaiting() override;

 private:
  const v1::Schema& schema() const { return reader_.plan().columns->schema(); }
  absl::Status FillMessage(Frame<v1::StreamResponse>& frame);
  absl::Status FillSlot(Frame<v1::StreamResponse>& frame);
  // Puts all but the samples into the frame.
  void Describe(BatchFrame read, Frame<v1::StreamResponse>& frame) const;

  BatchReader reader_;
  const std::optional<int64_t> leg_;
  // These four are set if the samples go through shared memory.
  std::unique_ptr<Lease> lease_;
  v1::SegmentInfo segment_;
  // A segment of an earlier stream may have larger slots than this.
  int64_t frame_bytes_ = 0;
  ThreadPool* pool_ = nullptr;
  bool header_sent_ = false;
};

}  // namespace croupier

#endif  // CROUPIER_SERVER_STREAMS_STREAM_FRAMES_H_
