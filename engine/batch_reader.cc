#include "engine/batch_reader.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/bytes.h"
#include "base/limits.h"
#include "base/status.h"
#include "engine/admission.h"
#include "engine/bucket_members.h"

namespace croupier {
namespace {

// Batches share a frame only while one frame for each of the job's streams
// stays within a size. Larger frames cost less for each sample, but spread the
// job's ranks over more windows, so that size grows with the cache.
constexpr int64_t kLeastJobFrameBytes = 32 * kMiB;
constexpr int64_t kJobFramesInCache = 32;

// A stream has up to this many rows under way, of this size in all.
constexpr int64_t kRowsAhead = 256;
constexpr int64_t kRowBytesAhead = 32 * kMiB;

bool ReadsRemoteRows(const StreamPlan& plan) {
  for (size_t part = 0; part < plan.by_row.size(); ++part) {
    const auto& linked = plan.order.parts()[part].source->facts().linked;
    if (plan.by_row[part] && linked && linked->remote) return true;
  }
  return false;
}

int64_t PoolSize(const StreamPlan& plan) {
  return plan.pool ? std::ssize(plan.pool->members) : 1;
}

int64_t ShareOfJob(const Seat& seat, int64_t job_bytes = kLeastJobFrameBytes) {
  return job_bytes / (seat.world_size * seat.workers);
}

// Returns the mean size in a frame of what one position deals. For a mixture of
// buckets, it is the largest of its sources' means.
int64_t MeanDealtBytes(const StreamPlan& plan) {
  if (!plan.columns->schema().buckets())
    return MeanFrameBytes(*plan.source, *plan.columns);
  int64_t most = 1;
  for (const auto& [source, columns] : *plan.views) {
    most = std::max(most, (source->Bytes(*columns) +
                           source->samples() * UnstoredBytes(*plan.columns)) /
                              source->length());
  }
  return most;
}

int64_t Sum(const std::vector<int64_t>& numbers) {
  return std::reduce(numbers.begin(), numbers.end());
}

// Returns the position after the last that the plan needs, padding aside. Many
// jobs read one epoch, but one that finishes a second is likely to want a
// third.
int64_t EndOf(const StreamPlan& plan) {
  if (plan.batches == 0) return 0;
  if (plan.deal.start().epoch > 0 && plan.batches == plan.deal.Batches())
    return INT64_MAX;
  const Hand last = plan.deal.HandAt(plan.deal.StepOf(plan.batches - 1));
  return std::min(last.begin + last.size, plan.deal.start().length);
}

}  // namespace

FrameSize BestFrameSize(const StreamPlan& plan) {
  const Seat& seat = plan.deal.seat();
  const int64_t mean = MeanDealtBytes(plan);
  const int64_t of_rank = CeilDiv(plan.deal.start().length, seat.world_size);
  const int64_t batch =
      std::min({seat.batch_size, of_rank, kMostUnitSamples}) * mean;
  // No frame has several batches of buckets.
  const int64_t several =
      plan.columns->schema().buckets()
          ? 0
          : std::min({kMaxPieceBytes, ShareOfJob(seat),
                      std::min(of_rank, kMostFrameSamples) * mean});
  const int64_t slack = plan.columns->variable() ? batch / 2 : 0;
  return {std::max({batch + slack, several, kLeastFrameBytes}),
          std::max<int64_t>(several / batch, 1)};
}

BatchReader::BatchReader(PartitionCache& cache, WindowUsage& usage,
                         StreamPlan plan)
    : plan_(std::move(plan)),
      job_frame_bytes_(
          std::max(kLeastJobFrameBytes, cache.budget() / kJobFramesInCache)),
      framer_(cache, *plan_.source, plan_.columns),
      locator_(cache, usage, plan_, EndOf(plan_)),
      asked_(ReadsRemoteRows(plan_) ? 0 : INT64_MAX) {}

void BatchReader::ReadRowsAhead() {
  const Deal& deal = plan_.deal;
  const int64_t rows =
      PoolSize(plan_) *
      std::clamp<int64_t>(kRowBytesAhead / framer_.mean_bytes(), 1, kRowsAhead);
  const int64_t end = std::min(
      plan_.batches, batches_read_ + 1 + CeilDiv(rows, deal.seat().batch_size));
  for (; asked_ < end && deal.StepOf(asked_) < deal.full_steps(); ++asked_) {
    const Hand hand = deal.HandAt(deal.StepOf(asked_));
    std::vector<int64_t> positions(std::min(hand.size, rows));
    std::iota(positions.begin(), positions.end(), hand.begin);
    locator_.ReadRowsAhead(positions);
  }
}

absl::StatusOr<BatchFrame> BatchReader::Next(Sink& sink) {
  CROUPIER_RETURN_IF_ERROR(plan_.source->CheckExists());
  if (asked_ < plan_.batches) ReadRowsAhead();
  BatchFrame frame = {.step = plan_.deal.StepOf(batches_read_)};
  const Hand hand = plan_.deal.HandAt(frame.step);
  // Reading ahead would delay the first batch, and the tail wraps round.
  const bool read_ahead =
      batches_read_ > 0 && frame.step < plan_.deal.full_steps();
  const bool of_buckets = plan_.columns->schema().buckets();
  Located located = of_buckets
                        ? LocateBuckets(hand.begin, hand.size, read_ahead)
                        : locator_.Locate(NextPositions(hand, sink), read_ahead,
                                          sink.helpers());
  std::vector<int64_t> bucket_sizes;
  if (of_buckets) {
    bucket_sizes = BucketSizes(located);
    located = MembersOf(std::move(located), samples_read_, kMostFrameSamples);
  }
  const int64_t size = of_buckets ? Sum(bucket_sizes) : hand.size;
  CROUPIER_ASSIGN_OR_RETURN(
      frame.filled, plan_.pool ? framer_.FillShare(std::move(located), size,
                                                   sink, frame.indices)
                               : framer_.Fill(std::move(located), size, sink));
  for (uint32_t& index : frame.indices) index += samples_read_;
  samples_read_ += frame.filled.covered;
  bytes_read_ += frame.filled.bytes;
  CROUPIER_RETURN_IF_ERROR(CheckBatchBytes(bytes_read_));
  if (samples_read_ < size) return frame;
  frame.batches = size == 0 ? 1 : samples_read_ / size;
  frame.batch_samples = size;
  if (of_buckets) {
    frame.bucket_sizes = std::move(bucket_sizes);
    frame.global_real_samples = Sum(BucketSizes(
        LocateBuckets(plan_.deal.After(frame.step).position,
                      hand.global_real_samples, /*read_ahead=*/false)));
  }
  batches_read_ += frame.batches;
  samples_read_ = 0;
  bytes_read_ = 0;
  return frame;
}

Located BatchReader::LocateBuckets(int64_t first, int64_t count,
                                   bool read_ahead) {
  std::vector<int64_t> positions(count);
  for (int64_t& position : positions)
    position = plan_.deal.start().Wrap(first++);
  return locator_.Locate(std::move(positions), read_ahead);
}

std::vector<int64_t> BatchReader::NextPositions(const Hand& hand,
                                                const Sink& sink) const {
  const Deal& deal = plan_.deal;
  // A member of a pool has only its share of the samples at the positions.
  const int64_t members = PoolSize(plan_);
  int64_t capacity = framer_.Capacity(sink, hand.size);
  if (members > 1 && !framer_.in_pieces())
    capacity = std::min(capacity * members, kMostFrameSamples);
  const int64_t step = deal.StepOf(batches_read_);
  // The first batch has a frame to itself, so that the trainer starts sooner.
  // The epoch's tail has its own frame too.
  int64_t batches = 1;
  if (batches_read_ > 0 && samples_read_ == 0 && bytes_read_ == 0 &&
      step < deal.full_steps()) {
    const int64_t share = members * ShareOfJob(deal.seat(), job_frame_bytes_) /
                          framer_.mean_bytes();
    batches =
        std::min({std::max<int64_t>(std::min(capacity, share) / hand.size, 1),
                  CeilDiv(deal.full_steps() - step, deal.seat().workers),
                  plan_.batches - batches_read_});
  }
  // A batch that spans frames is spread evenly over them.
  const int64_t left = hand.size - samples_read_;
  const int64_t each = left == 0 ? 0 : CeilDiv(left, CeilDiv(left, capacity));
  std::vector<int64_t> positions(batches * each);
  for (int64_t i = 0; i < batches; ++i) {
    std::iota(
        positions.begin() + i * each, positions.begin() + (i + 1) * each,
        deal.HandAt(deal.StepOf(batches_read_ + i)).begin + samples_read_);
  }
  if (hand.padding > 0) {
    for (int64_t& position : positions) position = deal.start().Wrap(position);
  }
  return positions;
}

}  // namespace croupier
