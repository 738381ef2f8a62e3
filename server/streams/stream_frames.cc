#include "server/streams/stream_frames.h"

#include <algorithm>
#include <numeric>
#include <string>
#include <thread>

#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "base/text.h"
#include "order/missed_source.h"
#include "order/split_mix.h"
#include "server/shared/slot_sink.h"
#include "server/streams/message_sink.h"

namespace croupier {
namespace {

// With more threads than this, memory sets the pace.
constexpr int64_t kMostHelpers = 3;

// Returns the helpers that there are idle cores for.
Helpers SpareHelpers(ThreadPool& pool) {
  static const int64_t cores = std::thread::hardware_concurrency();
  const int64_t busy = pool.threads() - pool.spare();
  return {&pool, std::clamp<int64_t>(std::min(cores - busy, pool.spare()), 0,
                                     kMostHelpers)};
}

// Returns the most that a change and bucket sizes add to a frame's message.
int64_t ExtraMessageBytes(const StreamPlan& plan) {
  constexpr int64_t kMostSizeBytes = 5;
  const Cursor& start = plan.deal.start();
  const int64_t buckets =
      plan.columns->schema().buckets()
          ? std::min(plan.deal.seat().batch_size, start.length)
          : 0;
  return 2 * std::ssize(start.change.bytes()) + buckets * kMostSizeBytes;
}

// Warns a rank, through its first worker, if a mixture's turns pass it by.
void NoteMissedSource(const StreamPlan& plan, v1::StreamHeader& header) {
  const Seat& seat = plan.deal.seat();
  if (seat.worker != 0) return;
  const auto& parts = plan.order.parts();
  const std::optional<int> missed = FindMissedSource(
      plan.order.interleave(), static_cast<int>(parts.size()), plan.deal);
  if (!missed) return;
  header.add_notes(absl::StrCat(
      "rank ", seat.rank, " of ", seat.world_size,
      " gets no sample, or next to none, of ",
      Quote(parts[*missed].source->name()),
      " in any epoch, since the turns of ", plan.source->DisplayName(),
      " keep in step with batches of ", seat.batch_size,
      ": make the mixture with --shuffle-turns (in Python, "
      "shuffle_turns=True)"));
}

void AcknowledgePool(const StreamPlan& plan, v1::StreamHeader& header) {
  if (!plan.pool) return;
  uint64_t keys = 0;
  for (const SourceOrder::Part& part : plan.order.parts())
    keys = SplitMix(keys, Share::KeyOf(part.source->name()));
  header.mutable_pool()->set_server_id(plan.pool->own);
  header.mutable_pool()->set_owner_keys(keys);
}

}  // namespace

void StreamFrames::Share(SegmentHost& host, const v1::SegmentRequest& request,
                         ThreadPool& pool) {
  if (reader_.done() || reader_.plan().pool) return;
  const FrameSize size = BestFrameSize(reader_.plan());
  frame_bytes_ = size.room + SlotSink::Overhead(
                                 schema(), ExtraMessageBytes(reader_.plan()));
  lease_ = host.Offer(request, frame_bytes_, size.batches, segment_);
  pool_ = &pool;
}

bool StreamFrames::Ready() {
  return !lease_ || reader_.done() || lease_->Ready();
}

void StreamFrames::WhenReady(absl::AnyInvocable<void()> ready) {
  lease_ ? lease_->WhenReady(std::move(ready)) : ready();
}

void StreamFrames::StopWaiting() {
  if (lease_) lease_->End();
}

absl::StatusOr<std::optional<Frame<v1::StreamResponse>>> StreamFrames::Next() {
  Frame<v1::StreamResponse> frame;
  if (!std::exchange(header_sent_, true)) {
    const Deal& deal = reader_.plan().deal;
    v1::StreamHeader& header = *frame.message.mutable_header();
    *header.mutable_schema() = schema();
    header.set_samples(deal.start().length);
    header.set_epoch(deal.start().epoch);
    header.set_steps(deal.steps());
    header.set_cursor(deal.start().Encode());
    if (leg_) header.set_leg(*leg_);
    if (lease_) *header.mutable_segment() = segment_;
    AcknowledgePool(reader_.plan(), header);
    NoteMissedSource(reader_.plan(), header);
    return frame;
  }
  if (reader_.done()) return std::nullopt;
  CROUPIER_RETURN_IF_ERROR(lease_ ? FillSlot(frame) : FillMessage(frame));
  return frame;
}

absl::Status StreamFrames::FillMessage(Frame<v1::StreamResponse>& frame) {
  v1::Samples& samples = *frame.message.mutable_samples();
  MessageSink sink(schema(), samples);
  CROUPIER_ASSIGN_OR_RETURN(BatchFrame read, reader_.Next(sink));
  sink.Finish(read.filled.started);
  samples.set_more(read.batches == 0);
  if (reader_.plan().pool) {
    v1::PoolShare& share = *frame.message.mutable_share();
    share.mutable_indices()->Add(read.indices.begin(), read.indices.end());
    share.set_batch_samples(read.batch_samples);
  }
  Describe(std::move(read), frame);
  return absl::OkStatus();
}

absl::Status StreamFrames::FillSlot(Frame<v1::StreamResponse>& frame) {
  CROUPIER_ASSIGN_OR_RETURN(const Lease::Slot slot, lease_->Take());
  // The client grants a slot for each frame that it takes, and has had no time
  // yet to take the last one.
  frame.awaited = slot.waiting >= segment_.ahead_slots() - 2;
  v1::SharedSamples& samples = *frame.message.mutable_shared();
  SlotSink sink(schema(), slot.memory.first(frame_bytes_), samples,
                frame.awaited ? SpareHelpers(*pool_) : Helpers(),
                ExtraMessageBytes(reader_.plan()));
  CROUPIER_ASSIGN_OR_RETURN(BatchFrame read, reader_.Next(sink));
  samples.set_count(read.filled.started);
  samples.set_more(read.batches == 0);
  samples.set_last(reader_.done());
  Describe(std::move(read), frame);
  const std::string message = frame.message.SerializeAsString();
  std::ranges::copy(message, slot.memory.last(message.size()).begin());
  lease_->Deliver(message.size(), samples.last());
  frame.delivered = true;
  return absl::OkStatus();
}

void StreamFrames::Describe(BatchFrame read,
                            Frame<v1::StreamResponse>& frame) const {
  frame.charge = std::move(read.filled.charge);
  frame.samples = read.filled.finished;
  frame.bytes = read.filled.bytes;
  if (read.batches == 0) return;
  const Deal& deal = reader_.plan().deal;
  v1::StreamResponse& message = frame.message;
  message.set_batches(read.batches);
  message.set_step(deal.start().step + read.step);
  message.set_global_step(deal.start().global_step + read.step);
  const int64_t padding = deal.HandAt(read.step).padding;
  const std::vector<int64_t>& sizes = read.bucket_sizes;
  message.set_padding(sizes.empty()
                          ? padding
                          : std::reduce(sizes.end() - padding, sizes.end()));
  message.mutable_bucket_sizes()->Add(sizes.begin(), sizes.end());
  message.set_global_real_samples(read.global_real_samples);
  message.set_cursor(
      deal.After(deal.StepOf(reader_.batches_read() - 1) + 1).Encode());
}

}  // namespace croupier
