#include "client/stream/worker_stream.h"

#include <utility>

#include "base/limits.h"
#include "base/names.h"
#include "base/status.h"
#include "base/text.h"
#include "order/request.h"
#include "samples/schema.h"

namespace croupier {
namespace {

// A server lets a cursor move on to an annotation. That is for a job that
// starts from it, and not for one that is under way.
absl::Status CheckSameSource(const v1::StreamRequest& request,
                             const v1::StreamHeader& header) {
  CROUPIER_ASSIGN_OR_RETURN(const Cursor asked,
                            Cursor::Decode(request.cursor()));
  CROUPIER_ASSIGN_OR_RETURN(const Cursor given,
                            Cursor::Decode(header.cursor()));
  if (asked.identity == given.identity) return absl::OkStatus();
  return Conflict("the source ", Quote(request.source()),
                  " has other values than when this epoch began: open a new "
                  "reader to go on with those");
}

}  // namespace

WorkerStream::WorkerStream(std::shared_ptr<Connection> connection,
                           v1::StreamRequest request, int64_t epochs,
                           BatchStreamMaker make_stream)
    : connection_(std::move(connection)),
      make_stream_(std::move(make_stream)),
      retrier_(*connection_, &cancelled_),
      request_(std::move(request)),
      epochs_left_(epochs == 0 ? INT64_MAX : epochs) {}

void WorkerStream::Cancel() {
  absl::MutexLock lock(stream_mutex_);
  if (!cancelled_.HasBeenNotified()) cancelled_.Notify();
  if (stream_) stream_->Cancel();
}

bool WorkerStream::ServerReadsAhead(int64_t batches) const {
  return epoch_ && stream_ && stream_->server_reads_ahead() &&
         epoch_->deal.Batches(request_.max_steps()) - received_ > batches;
}

void WorkerStream::SetStream(std::unique_ptr<BatchStream> stream) {
  absl::MutexLock lock(stream_mutex_);
  stream_.swap(stream);
  if (stream_ && cancelled_.HasBeenNotified()) stream_->Cancel();
}

absl::StatusOr<Delivery> WorkerStream::Next() {
  while (true) {
    absl::StatusOr<Delivery> delivery = TryNext();
    if (delivery.ok()) {
      retrier_.Reset();
      if (stream_) delivery->transport = stream_->transport();
      return delivery;
    }
    SetStream(nullptr);
    CROUPIER_RETURN_IF_ERROR(retrier_.After(delivery.status()));
  }
}

absl::StatusOr<Delivery> WorkerStream::TryNext() {
  if (!epoch_) return StartEpoch();
  const Deal& deal = epoch_->deal;
  if (received_ < deal.Batches(request_.max_steps())) return ReadBlock(*epoch_);

  // Waiting for the call's end would delay the next epoch, and tells nothing.
  SetStream(nullptr);
  if (epochs_left_ == 0 || received_ < deal.Batches()) return Delivery();
  request_.set_cursor(deal.After(deal.steps()).Encode());
  epoch_.reset();
  return StartEpoch();
}

absl::StatusOr<Delivery> WorkerStream::StartEpoch() {
  CROUPIER_ASSIGN_OR_RETURN(const Seat seat, SeatOf(request_));
  // The primary pins a length and checks a run. After that any server will do.
  const bool pins = !request_.has_cursor() || !request_.run().empty() ||
                    NamesPipeline(request_.source());
  v1::StreamRequest request = request_;
  // A pool's members must agree with a header that one server has given.
  request.set_header_only((pins && connection_->several()) ||
                          connection_->roster() != nullptr);
  CROUPIER_ASSIGN_OR_RETURN(
      const v1::StreamHeader header,
      Open(request, pins ? retrier_.route() : Route::kAny));
  if (request.header_only()) SetStream(nullptr);
  CROUPIER_RETURN_IF_ERROR(CheckSchema(header.schema()));
  CROUPIER_ASSIGN_OR_RETURN(const Cursor start,
                            Cursor::Decode(header.cursor()));
  CROUPIER_ASSIGN_OR_RETURN(const Deal deal, Deal::Resume(start, seat));
  // A pipeline may have started at a later epoch than was asked for.
  request_.clear_epoch();
  epoch_ = {deal,
            std::make_shared<const v1::Schema>(header.schema()),
            header.has_leg() ? std::optional(header.leg()) : std::nullopt,
            {header.notes().begin(), header.notes().end()}};
  received_ = 0;
  --epochs_left_;
  return Delivery{.epoch = epoch_};
}

absl::StatusOr<Delivery> WorkerStream::ReadBlock(const Delivery::Epoch& epoch) {
  const Deal& deal = epoch.deal;
  const int64_t step = deal.StepOf(received_);
  const int64_t due = deal.Batches(request_.max_steps()) - received_;
  if (!stream_) {
    // The new cursor is at this worker's own next step, so it reads as worker
    // 0. The cursor alone says what to send, so it does not matter whether the
    // server still has the run.
    v1::StreamRequest request = request_;
    request.set_cursor(deal.After(step).Encode());
    request.set_worker(0);
    request.set_max_steps(due);
    request.clear_run();
    request.clear_follow();
    CROUPIER_ASSIGN_OR_RETURN(const v1::StreamHeader header,
                              Open(request, Route::kAny));
    CROUPIER_RETURN_IF_ERROR(CheckSameSource(request, header));
  }

  CROUPIER_ASSIGN_OR_RETURN(BatchStream::Read read,
                            stream_->Next(epoch.schema));
  auto& block = read.block;
  const int64_t dealt = epoch.schema->buckets()
                            ? std::ssize(block->bucket_offsets) - 1
                            : block->batch_size;
  if (read.step != deal.start().step + step || block->batches > due ||
      dealt != deal.HandAt(step).size) {
    return Error(absl::StatusCode::kDataLoss,
                 "the server sent other batches than those from step ",
                 deal.start().step + step);
  }
  received_ += block->batches;
  return Delivery{.block = std::move(block)};
}

absl::StatusOr<v1::StreamHeader> WorkerStream::Open(
    const v1::StreamRequest& request, Route route) {
  CROUPIER_ASSIGN_OR_RETURN(const Seat seat, SeatOf(request));
  SetStream(make_stream_(route, seat.world_size * seat.workers));
  return stream_->Open(request);
}

}  // namespace croupier
