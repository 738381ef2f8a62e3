#include "engine/batch_reader.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/bytes.h"
#include "base/limits.h"
#include "base/status.h"
#include "engine/admission.h"
#include "samples/pieces.h"

namespace croupier {
namespace {

// Batches share a frame only while one frame for each of the job's streams
// stays within this. More would spread its ranks over several windows.
constexpr int64_t kJobFrameBytes = 32 * kMiB;

// The position after the last that the plan needs, padding aside. Many jobs
// read one epoch, but one that finishes a second is likely to want a third.
int64_t EndOf(const StreamPlan& plan) {
  if (plan.batches == 0) return 0;
  if (plan.deal.start().epoch > 0 && plan.batches == plan.deal.Batches())
    return INT64_MAX;
  const Hand last = plan.deal.HandAt(plan.deal.StepOf(plan.batches - 1));
  return plan.offset +
         std::min(last.begin + last.size, plan.deal.start().length);
}

}  // namespace

EpochFrames::EpochFrames(PartitionCache& cache, Demand& demand, StreamPlan plan)
    : cache_(cache),
      plan_(std::move(plan)),
      framer_(cache, plan_.view),
      walker_(plan_.order),
      read_ahead_(cache, plan_.view, EndOf(plan_)),
      excerpts_(cache, demand, plan_.view, plan_.deal.start()) {
  if (plan_.mix) mixer_.emplace(cache, demand, plan_.view, plan_.mix);
}

absl::StatusOr<std::optional<Frame<v1::StreamResponse>>> EpochFrames::Next() {
  Frame<v1::StreamResponse> frame;
  if (!std::exchange(header_sent_, true)) {
    FillHeader(*frame.message.mutable_header());
  } else if (batches_sent_ < plan_.batches) {
    CROUPIER_RETURN_IF_ERROR(FillBatches(frame));
  } else {
    return std::nullopt;
  }
  return frame;
}

void EpochFrames::FillHeader(v1::StreamHeader& header) const {
  const Cursor& start = plan_.deal.start();
  *header.mutable_schema() = plan_.view.columns->schema();
  header.set_samples(start.length);
  header.set_epoch(start.epoch);
  header.set_steps(plan_.deal.steps());
  header.set_cursor(start.Encode());
}

std::vector<int64_t> EpochFrames::NextPositions(const Hand& hand) const {
  const Deal& deal = plan_.deal;
  const int64_t capacity = framer_.Capacity();
  const int64_t step = deal.StepOf(batches_sent_);
  // The first batch goes alone, to start the trainer sooner, and so does the
  // tail.
  int64_t batches = 1;
  if (batches_sent_ > 0 && bytes_sent_ == 0 && step < deal.full_steps()) {
    const int64_t share = kJobFrameBytes /
                          (deal.seat().world_size * deal.seat().workers) /
                          framer_.mean_bytes();
    batches =
        std::min({std::max<int64_t>(std::min(capacity, share) / hand.size, 1),
                  CeilDiv(deal.full_steps() - step, deal.seat().workers),
                  plan_.batches - batches_sent_});
  }
  // A batch that spans frames is spread evenly over them.
  const int64_t left = hand.size - samples_sent_;
  const int64_t each = left == 0 ? 0 : CeilDiv(left, CeilDiv(left, capacity));
  std::vector<int64_t> positions(batches * each);
  for (int64_t i = 0; i < batches; ++i) {
    std::iota(
        positions.begin() + i * each, positions.begin() + (i + 1) * each,
        deal.HandAt(deal.StepOf(batches_sent_ + i)).begin + samples_sent_);
  }
  if (hand.padding > 0) {
    for (int64_t& position : positions) position %= deal.start().length;
  }
  if (plan_.offset > 0) {
    for (int64_t& position : positions) position += plan_.offset;
  }
  return positions;
}

absl::StatusOr<int64_t> EpochFrames::FillSamples(
    std::vector<int64_t> positions, int64_t unit,
    Frame<v1::StreamResponse>& frame) {
  CROUPIER_RETURN_IF_ERROR(plan_.view.dataset->CheckExists());
  v1::Samples& samples = *frame.message.mutable_samples();
  if (positions.empty())
    return framer_.Fill(Picks(), unit, samples, frame.charge);
  const bool read_ahead =
      batches_sent_ > 0 &&
      plan_.deal.StepOf(batches_sent_) < plan_.deal.full_steps();
  if (mixer_)
    return mixer_->Fill(framer_, positions, unit, read_ahead, samples,
                        frame.charge);
  const int64_t first = positions.front();
  const Window& window = walker_.WindowAt(first);
  if (excerpts_.Advance(window, first)) {
    std::vector<Place> places;
    const PartitionCache::Need excerpt =
        excerpts_.Pick(window, positions, places);
    CROUPIER_ASSIGN_OR_RETURN(const PartitionCache::Pinned pinned,
                              cache_.Pin({&excerpt, 1}));
    return framer_.Fill(pinned, places, unit, samples, frame.charge);
  }
  if (read_ahead)
    read_ahead_.Advance(walker_.order(), window, first,
                        excerpts_.spare_bytes());
  Picks picks;
  walker_.Pick(positions, picks);
  return framer_.Fill(picks, unit, samples, frame.charge);
}

absl::Status EpochFrames::FillBatches(Frame<v1::StreamResponse>& frame) {
  const Deal& deal = plan_.deal;
  const int64_t step = deal.StepOf(batches_sent_);
  const Hand hand = deal.HandAt(step);
  CROUPIER_ASSIGN_OR_RETURN(const int64_t count,
                            FillSamples(NextPositions(hand), hand.size, frame));
  v1::StreamResponse& message = frame.message;
  v1::Samples& samples = *message.mutable_samples();
  samples_sent_ += frame.samples = count;
  bytes_sent_ += frame.bytes = PayloadBytes(samples);
  CROUPIER_RETURN_IF_ERROR(CheckBatchBytes(bytes_sent_));
  if (samples_sent_ < hand.size) {
    samples.set_more(true);
    return absl::OkStatus();
  }

  message.set_batches(hand.size == 0 ? 1 : samples_sent_ / hand.size);
  batches_sent_ += message.batches();
  samples_sent_ = 0;
  bytes_sent_ = 0;
  message.set_step(deal.start().step + step);
  message.set_global_step(deal.start().global_step + step);
  message.set_padding(hand.padding);
  message.set_cursor(deal.After(deal.StepOf(batches_sent_ - 1) + 1).Encode());
  return absl::OkStatus();
}

}  // namespace croupier
