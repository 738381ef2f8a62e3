#include "client/stream/shared_frames.h"

#include <algorithm>
#include <utility>

#include "base/status.h"
#include "client/connection/call.h"
#include "samples/shared_samples.h"

namespace croupier {

void SharedFrames::Ask(v1::StreamRequest& request) {
  if (pool_ == nullptr || request.header_only()) return;
  segment_ = pool_->Take();
  if (!segment_) return;
  v1::SegmentRequest& asked = *request.mutable_segment();
  asked.set_scope(pool_->scope());
  asked.set_ahead_batches(counts_.ahead);
  asked.set_held_batches(counts_.held);
  asked.set_reuse(segment_->id());
}

absl::Status SharedFrames::Accept(const v1::StreamHeader& header, Check check) {
  if (!segment_) return absl::OkStatus();
  const bool spare = !segment_->id().empty();
  if (!header.has_segment()) {
    // Another of the connection's servers may want the segment again.
    if (spare) pool_->Keep(segment_);
    segment_.reset();
    return absl::OkStatus();
  }
  if (!spare || header.segment().id() != segment_->id()) {
    if (spare) {
      segment_.reset();
      segment_ = MappedSegment::Reserve();
    }
    absl::Status claimed =
        segment_ ? segment_->Claim(header.segment(), check) : HandoverFailed();
    if (claimed == PausedForFork() || absl::IsCancelled(claimed))
      return claimed;
    pool_->NoteHandover(claimed.ok());
    if (!claimed.ok()) return HandoverFailed();
  }
  ahead_slots_ = std::max<int64_t>(header.segment().ahead_slots(), 1);
  deep_enough_ = header.segment().ahead_batches() >= counts_.ahead;
  segment_->Grant(ahead_slots_);
  return absl::OkStatus();
}

absl::StatusOr<std::optional<SharedFrames::Frame>> SharedFrames::Next(
    const std::shared_ptr<const v1::Schema>& schema, bool goes_on,
    BufferPool& buffers, Check check) {
  if (!segment_) return std::nullopt;
  CROUPIER_ASSIGN_OR_RETURN(std::optional<MappedSegment::Held> held,
                            segment_->Take(check));
  if (!held) return std::nullopt;
  const bool may_keep = segment_->Grant(ahead_slots_);
  Frame frame;
  if (!frame.message.ParseFromString(held->message))
    return absl::DataLossError("a frame in shared memory is damaged");
  const v1::SharedSamples& shared = frame.message.shared();
  const int64_t batches = frame.message.batches();
  CROUPIER_ASSIGN_OR_RETURN(const SampleBuffers columns,
                            BuffersIn(held->slot.bytes, shared));
  if (goes_on || shared.more()) {
    // A few frames no longer make as many batches.
    deep_enough_ = false;
    *frame.message.mutable_samples() = ToMessage(columns);
    frame.message.mutable_samples()->set_more(shared.more());
  } else if (may_keep) {
    CROUPIER_ASSIGN_OR_RETURN(
        const auto view, Block::View(schema, columns, batches, held->hold));
    view->slot = held->slot;
    frame.block = view;
  } else {
    CROUPIER_ASSIGN_OR_RETURN(
        frame.block,
        Block::Make(schema, ToMessage(columns, held->hold), batches, buffers));
  }
  held.reset();
  if (!may_keep) segment_->Grant(ahead_slots_);
  if (shared.last()) pool_->Keep(std::move(segment_));
  return frame;
}

}  // namespace croupier
