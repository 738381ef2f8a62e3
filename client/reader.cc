#include "client/reader.h"

#include <utility>

#include "base/bytes.h"
#include "base/names.h"
#include "base/status.h"
#include "client/launcher.h"
#include "client/loop_timer.h"
#include "client/stream/grpc_batch_stream.h"
#include "client/stream/pool_batch_stream.h"
#include "client/stream/prefetcher.h"
#include "client/stream/reporter.h"
#include "client/stream/stream_request.h"

namespace croupier {
namespace {

// Beside those that are prefetched, a caller may well hold this many batches of
// a stream: in a ring of buffers, or while threads transform them.
constexpr int64_t kBatchesInUse = 6;

absl::Status OutOfStep() {
  return absl::DataLossError("the workers' streams disagree on the epoch");
}

}  // namespace

struct Reader::Worker {
  std::unique_ptr<Prefetcher> source;
  // Whether the start of the current epoch is still to be taken from `source`.
  bool starting = false;
  std::shared_ptr<const Block> block;
  int64_t next = 0;
  v1::StreamTransport transport = v1::TRANSPORT_UNKNOWN;

  absl::Status Start(const Deal& deal) {
    if (!std::exchange(starting, false)) return absl::OkStatus();
    CROUPIER_ASSIGN_OR_RETURN(const Delivery delivery, source->Next());
    const bool same =
        delivery.epoch && delivery.epoch->deal.start() == deal.start();
    return same ? absl::OkStatus() : OutOfStep();
  }

  absl::StatusOr<SampleSet> Take() {
    if (!block) {
      CROUPIER_ASSIGN_OR_RETURN(Delivery delivery, source->Next());
      if (!delivery.block) return OutOfStep();
      block = std::move(delivery.block);
      next = 0;
      transport = delivery.transport;
    }
    SampleSet samples(block, next);
    if (++next == block->batches) block.reset();
    return samples;
  }
};

Reader::Reader(const Deal& deal, std::shared_ptr<const v1::Schema> schema,
               const ReaderOptions& options)
    : schema_(std::move(schema)),
      merged_(!options.worker),
      follows_epochs_((options.follow || NamesPipeline(options.source)) &&
                      options.epochs != 1),
      deal_(deal),
      batches_left_(options.max_steps == 0 ? INT64_MAX : options.max_steps) {}

Reader::~Reader() { Cancel(); }

absl::StatusOr<std::unique_ptr<Reader>> Reader::Open(
    const std::shared_ptr<Connection>& connection,
    const ReaderOptions& options) {
  CROUPIER_ASSIGN_OR_RETURN(v1::StreamRequest request, MakeRequest(options));
  if (connection->local() && (options.follow || NamesPipeline(options.source)))
    CROUPIER_RETURN_IF_ERROR(CheckOneHost(request.world_size()));
  const int64_t streams = options.worker ? 1 : options.workers;
  const int64_t depth = CeilDiv(options.prefetch, streams);
  // A single batch is not worth a segment of shared memory.
  std::optional<BatchCounts> counts;
  if (options.max_steps != 1) counts = {depth, CeilDiv(kBatchesInUse, streams)};
  auto open = [&] {
    return std::make_unique<WorkerStream>(
        connection, request, options.epochs,
        connection->roster() != nullptr
            ? PoolBatchStreams(connection, options.source)
            : GrpcBatchStreams(connection, counts));
  };
  auto first = open();
  CROUPIER_ASSIGN_OR_RETURN(const Delivery start, first->Next());
  if (!start.epoch) return OutOfStep();
  std::unique_ptr<Reader> reader(
      new Reader(start.epoch->deal, start.epoch->schema, options));
  reader->transport_ = start.transport;
  reader->notes_ = start.epoch->notes;

  if (!options.run.empty() && options.recorded) {
    reader->leg_ = start.epoch->leg;
    reader->timer_ = std::make_unique<LoopTimer>();
    reader->start_reporter_ = [connection, options, deal = reader->deal_,
                               leg = reader->leg_, transport = start.transport,
                               &timer = *reader->timer_] {
      return std::make_unique<Reporter>(connection, options, deal, leg,
                                        transport, timer);
    };
  }

  // The other workers start from the first one's cursor, so that an append
  // cannot come between them.
  reader->workers_.push_back(
      {std::make_unique<Prefetcher>(std::move(first), depth)});
  request.set_cursor(reader->deal_.start().Encode());
  request.clear_epoch();
  for (int64_t worker = 1; worker < streams; ++worker) {
    request.set_worker(worker);
    reader->workers_.push_back(
        {std::make_unique<Prefetcher>(open(), depth), true});
  }
  return reader;
}

void Reader::Cancel() {
  cancelled_ = true;
  for (Worker& worker : workers_) worker.source->Cancel();
}

void Reader::SetTimes(const v1::TimeSplit& seconds) {
  if (timer_) timer_->Replace(seconds);
}

absl::StatusOr<std::optional<Batch>> Reader::Next() {
  using enum LoopTimer::Activity;
  if (cancelled_) return absl::CancelledError("the reader was cancelled");
  CROUPIER_RETURN_IF_ERROR(failure_);
  if (start_reporter_) reporter_ = std::exchange(start_reporter_, nullptr)();
  if (timer_) timer_->Switch(kWaiting);
  absl::StatusOr<std::optional<Batch>> batch = TryNext();
  if (timer_) timer_->Switch(batch.ok() && *batch ? kStepping : kIdle);
  failure_ = batch.status();
  if (reporter_) reporter_->Set(deal_.After(steps_taken_), leg_, transport_);
  return batch;
}

int64_t Reader::Batches() const {
  return merged_ ? deal_.steps() : deal_.Batches();
}

absl::StatusOr<std::optional<Batch>> Reader::TryNext() {
  while (batches_left_ > 0 && batches_taken_ == Batches()) {
    if (Batches() == 0 && deal_.start().position == 0) return Idle();
    CROUPIER_ASSIGN_OR_RETURN(const bool more, NextEpoch());
    if (!more) batches_left_ = 0;
  }
  if (batches_left_ == 0) return std::nullopt;

  Worker& worker = workers_[batches_taken_ % workers_.size()];
  CROUPIER_RETURN_IF_ERROR(worker.Start(deal_));
  CROUPIER_ASSIGN_OR_RETURN(SampleSet samples, worker.Take());
  transport_ = worker.transport;
  const int64_t step = merged_ ? batches_taken_ : deal_.StepOf(batches_taken_);
  steps_taken_ = step + 1;
  ++batches_taken_;
  --batches_left_;
  return Batch(std::move(samples), deal_, step);
}

// The reader stops here, since going on would race through the epochs and, in a
// run, pin their lengths.
absl::StatusOr<std::optional<Batch>> Reader::Idle() const {
  if (!follows_epochs_) return std::nullopt;
  return Conflict(
      "worker ", deal_.seat().worker, " cannot follow the dataset: epoch ",
      epoch(), " has only ", steps(),
      " steps, and none for it; use fewer workers, or a reader for each epoch");
}

absl::StatusOr<bool> Reader::NextEpoch() {
  CROUPIER_ASSIGN_OR_RETURN(const Delivery delivery,
                            workers_[0].source->Next());
  if (!delivery.epoch) return false;
  for (size_t i = 1; i < workers_.size(); ++i) {
    // A worker that had no step has not yet been asked for the epoch's start.
    CROUPIER_RETURN_IF_ERROR(workers_[i].Start(deal_));
    workers_[i].starting = true;
  }
  deal_ = delivery.epoch->deal;
  leg_ = delivery.epoch->leg;
  batches_taken_ = 0;
  steps_taken_ = 0;
  return true;
}

}  // namespace croupier
