#include "client/stream/grpc_batch_stream.h"

#include <atomic>
#include <cstdint>
#include <utility>

#include "absl/status/statusor.h"
#include "base/limits.h"
#include "base/status.h"
#include "client/connection/connection.h"
#include "client/interrupt.h"
#include "samples/pieces.h"
#include "samples/schema.h"

namespace croupier {
namespace {

class GrpcBatchStream final : public BatchStream {
 public:
  GrpcBatchStream(std::unique_ptr<Call> call, std::shared_ptr<BufferPool> pool,
                  SharedFrames shared)
      : call_(std::move(call)),
        pool_(std::move(pool)),
        shared_(std::move(shared)) {}

  absl::StatusOr<v1::StreamHeader> Open(
      const v1::StreamRequest& request) override {
    v1::StreamRequest sent = request;
    shared_.Ask(sent);
    call_->WriteLast(sent);
    v1::StreamResponse frame;
    if (!call_->Read(frame)) return Failure();
    CROUPIER_RETURN_IF_ERROR(shared_.Accept(frame.header(), [this] {
      return cancelled_ ? absl::CancelledError() : InterruptScope::Check();
    }));
    return std::move(*frame.mutable_header());
  }

  absl::StatusOr<Read> Next(
      const std::shared_ptr<const v1::Schema>& schema) override {
    v1::Samples samples;
    v1::StreamResponse frame;
    do {
      if (shared_.agreed()) {
        CROUPIER_ASSIGN_OR_RETURN(SharedFrames::Frame taken,
                                  TakeShared(schema, samples.more()));
        if (taken.block)
          return Completed(std::move(taken.block), taken.message.step(),
                           taken.message);
        frame = std::move(taken.message);
      } else {
        CROUPIER_RETURN_IF_ERROR(ReadMessage(*schema, frame));
      }
      Join(std::move(*frame.mutable_samples()), samples);
    } while (samples.more() && PayloadBytes(samples) <= kMaxBatchBytes);
    CROUPIER_ASSIGN_OR_RETURN(
        auto block,
        Block::Make(schema, std::move(samples), frame.batches(), *pool_));
    return Completed(std::move(block), frame.step(), frame);
  }

  v1::StreamTransport transport() const override {
    return shared_.agreed() ? v1::TRANSPORT_SHARED_MEMORY : v1::TRANSPORT_GRPC;
  }

  bool server_reads_ahead() const override {
    return shared_.server_reads_ahead();
  }

  void Cancel() override {
    cancelled_ = true;
    call_->Cancel();
  }

 private:
  // Returns why a call that has ended gave no more frames.
  absl::Status Failure() {
    CROUPIER_RETURN_IF_ERROR(call_->Finish());
    return absl::DataLossError("the server ended the stream early");
  }

  absl::Status ReadMessage(const v1::Schema& schema,
                           v1::StreamResponse& frame) {
    // Protobuf would grow the lists piece by piece, and copy them each time.
    frame.mutable_samples()->mutable_keys()->Reserve(frame_samples_);
    if (HasLabels(schema))
      frame.mutable_samples()->mutable_labels()->Reserve(frame_samples_);
    if (!call_->Read(frame)) return Failure();
    frame_samples_ = frame.samples().keys_size();
    return absl::OkStatus();
  }

  // Only gRPC can tell that a server has frozen, or why it has ended a stream.
  absl::StatusOr<SharedFrames::Frame> TakeShared(
      const std::shared_ptr<const v1::Schema>& schema, bool goes_on) {
    auto frame = shared_.Next(schema, goes_on, *pool_, [this] {
      CROUPIER_RETURN_IF_ERROR(InterruptScope::Check());
      // The outcome waits for one more look at the socket, so that it overtakes
      // no frame. A call that has ended well has delivered every frame.
      if (ended_) return *ended_;
      if (call_->PollRead(unused_) == false) ended_ = call_->Finish();
      return absl::OkStatus();
    });
    CROUPIER_RETURN_IF_ERROR(frame.status());
    if (std::optional<SharedFrames::Frame>& taken = *frame)
      return *std::move(taken);
    while (call_->Read(unused_)) continue;
    // A call that ended well says that the socket lost the last frames.
    CROUPIER_RETURN_IF_ERROR(call_->Finish());
    return absl::UnavailableError(
        "the connection for shared memory has broken");
  }

  // A read into this message may be in flight until `call_` is destroyed.
  v1::StreamResponse unused_;
  const std::unique_ptr<Call> call_;
  const std::shared_ptr<BufferPool> pool_;
  SharedFrames shared_;
  std::optional<absl::Status> ended_;
  std::atomic<bool> cancelled_ = false;
  // The number of samples in the last frame is a guess at the next one's.
  int frame_samples_ = 0;
};

}  // namespace

BatchStreamMaker GrpcBatchStreams(std::shared_ptr<Connection> connection,
                                  std::optional<BatchCounts> counts) {
  return [connection = std::move(connection), counts,
          pool = std::make_shared<BufferPool>()](Route route, int64_t streams) {
    return std::make_unique<GrpcBatchStream>(
        connection->StartStream(route, streams), pool,
        SharedFrames(counts ? connection->segments() : nullptr,
                     counts.value_or(BatchCounts())));
  };
}

}  // namespace croupier
