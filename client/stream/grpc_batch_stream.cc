#include "client/stream/grpc_batch_stream.h"

#include <cstdint>
#include <utility>

#include "absl/status/statusor.h"
#include "base/limits.h"
#include "base/status.h"
#include "client/connection/connection.h"
#include "samples/pieces.h"
#include "samples/schema.h"

namespace croupier {
namespace {

class GrpcBatchStream final : public BatchStream {
 public:
  GrpcBatchStream(std::unique_ptr<Call> call, std::shared_ptr<BufferPool> pool)
      : call_(std::move(call)), pool_(std::move(pool)) {}

  absl::StatusOr<v1::StreamHeader> Open(
      const v1::StreamRequest& request) override {
    call_->WriteLast(request);
    v1::StreamResponse frame;
    CROUPIER_RETURN_IF_ERROR(ReadFrame(frame));
    return std::move(*frame.mutable_header());
  }

  absl::StatusOr<Read> Next(
      const std::shared_ptr<const v1::Schema>& schema) override {
    v1::Samples samples;
    v1::StreamResponse frame;
    // Protobuf would grow the lists piece by piece, and copy them each time.
    frame.mutable_samples()->mutable_keys()->Reserve(frame_samples_);
    if (HasLabels(*schema))
      frame.mutable_samples()->mutable_labels()->Reserve(frame_samples_);
    do {
      CROUPIER_RETURN_IF_ERROR(ReadFrame(frame));
      frame_samples_ = frame.samples().keys_size();
      Join(std::move(*frame.mutable_samples()), samples);
    } while (samples.more() && PayloadBytes(samples) <= kMaxBatchBytes);
    CROUPIER_ASSIGN_OR_RETURN(
        auto block,
        Block::Make(schema, std::move(samples), frame.batches(), *pool_));
    return Read{std::move(block), frame.step()};
  }

  void Cancel() override { call_->Cancel(); }

 private:
  absl::Status ReadFrame(v1::StreamResponse& frame) {
    if (call_->Read(frame)) return absl::OkStatus();
    CROUPIER_RETURN_IF_ERROR(call_->Finish());
    return absl::DataLossError("the server ended the stream early");
  }

  const std::unique_ptr<Call> call_;
  const std::shared_ptr<BufferPool> pool_;
  // The number of samples in the last frame is a guess at the next one's.
  int frame_samples_ = 0;
};

}  // namespace

BatchStreamMaker GrpcBatchStreams(std::shared_ptr<Connection> connection) {
  return [connection = std::move(connection),
          pool = std::make_shared<BufferPool>()](Route route, int64_t streams) {
    return std::make_unique<GrpcBatchStream>(
        connection->StartStream(route, streams), pool);
  };
}

}  // namespace croupier
