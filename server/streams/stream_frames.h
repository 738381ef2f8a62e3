#ifndef CROUPIER_SERVER_STREAMS_STREAM_FRAMES_H_
#define CROUPIER_SERVER_STREAMS_STREAM_FRAMES_H_

#include <optional>
#include <utility>

#include "absl/status/statusor.h"
#include "engine/batch_reader.h"
#include "proto/croupier.pb.h"
#include "server/streams/frame_source.h"

namespace croupier {

// The frames of a Stream call: a header, and then one worker's batches.
class StreamFrames final : public FrameSource<v1::StreamResponse> {
 public:
  // `leg` is the stream's leg in its run's history, if it has one.
  StreamFrames(PartitionCache& cache, WindowUsage& usage, StreamPlan plan,
               std::optional<int64_t> leg = std::nullopt)
      : reader_(cache, usage, std::move(plan)), leg_(leg) {}

  absl::StatusOr<std::optional<Frame<v1::StreamResponse>>> Next() override;

 private:
  BatchReader reader_;
  const std::optional<int64_t> leg_;
  bool header_sent_ = false;
};

}  // namespace croupier

#endif  // CROUPIER_SERVER_STREAMS_STREAM_FRAMES_H_
