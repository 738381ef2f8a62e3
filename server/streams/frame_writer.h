#ifndef CROUPIER_SERVER_STREAMS_FRAME_WRITER_H_
#define CROUPIER_SERVER_STREAMS_FRAME_WRITER_H_

#include <grpcpp/support/server_callback.h>

#include <deque>
#include <memory>
#include <optional>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/functional/any_invocable.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "base/status.h"
#include "base/thread_pool.h"
#include "server/call_end.h"
#include "server/quota.h"
#include "server/streams/frame_source.h"

namespace croupier {

// Sends a FrameSource's frames, making the next on a pool while one is on its
// way. A reader that stalls holds three frames and no thread. It deletes
// itself.
template <typename Message>
class FrameWriter final : public grpc::ServerWriteReactor<Message> {
 public:
  using Open = absl::AnyInvocable<
      absl::StatusOr<std::unique_ptr<FrameSource<Message>>>()>;

  // `open` and the first frame run on `open_queue`.
  FrameWriter(TaskQueue open_queue, ThreadPool& pool, Quota& quota,
              CallEnd call_end, Open open)
      : call_end_(call_end),
        open_queue_(std::move(open_queue)),
        pool_(pool),
        ticket_(quota.Take()),
        open_(std::move(open)) {
    Update([&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
      if (ticket_) return;
      end_ = OverLimit("the server has reached its limit of ", quota.limit(),
                       " open streams: close some, or raise its --max-streams");
      end_->SetPayload(kTryAgain, absl::Cord());
    });
  }

  void OnWriteDone(bool ok) override {
    std::optional<Frame<Message>> sent;
    Update([&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
      const Frame<Message>& frame = frames_.front();
      if (ok)
        call_end_.metrics.Served(frame.samples, frame.bytes, /*shared=*/false);
      written_ = absl::Now();
      frames_.front().charge.reset();
      sent = std::move(frames_.front());
      frames_.pop_front();
      writing_ = false;
      cancelled_ |= !ok;
    });
  }

  void OnCancel() override {
    Update([&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { cancelled_ = true; });
  }

  void OnDone() override { delete this; }

 private:
  // With only two frames, the next one could not be made until each write had
  // ended.
  static constexpr size_t kMostFrames = 3;

  absl::StatusOr<std::optional<Frame<Message>>> NextFrame() {
    if (!source_) {
      CROUPIER_ASSIGN_OR_RETURN(source_, open_());
    }
    return source_->Next();
  }

  void ScheduleProduce() {
    if (!source_) return open_queue_.Schedule([this] { Produce(); });
    source_->WhenReady([this] { pool_.Schedule([this] { Produce(); }); });
  }

  // A stream that delivers its frames itself keeps its thread for as long as
  // the client has room and no other task is waiting.
  void Produce() {
    while (true) {
      const absl::Time begun = absl::Now();
      auto frame = NextFrame();
      if (!frame.ok() || !frame->has_value() || !(*frame)->delivered)
        return Queue(std::move(frame));
      call_end_.metrics.Served((*frame)->samples, (*frame)->bytes,
                               /*shared=*/true);
      if ((*frame)->awaited)
        call_end_.metrics.StreamWaited(absl::Now() - begun);
      if (!source_->Ready() || pool_.spare() < 0) return ScheduleProduce();
    }
  }

  // Takes a frame to send, or the end of the frames.
  void Queue(absl::StatusOr<std::optional<Frame<Message>>> frame) {
    Update([&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
      producing_ = false;
      opened_ = source_.get();
      if (frame.ok() && frame->has_value()) {
        if (frames_.empty())
          call_end_.metrics.StreamWaited(absl::Now() - written_);
        frames_.push_back(**std::move(frame));
      } else {
        end_ = frame.status();
      }
    });
  }

  // Applies `change`, then starts whatever is due. The call cannot finish while
  // `writing_` or `producing_` is set, so `this` stays alive until all of that
  // work has been started.
  template <typename Change>
  void Update(Change change) {
    const Message* write = nullptr;
    bool produce = false;
    std::optional<absl::Status> finish;
    {
      absl::MutexLock lock(mutex_);
      change();
      if (cancelled_ && opened_ != nullptr) opened_->StopWaiting();
      if (!cancelled_ && !writing_ && !frames_.empty()) {
        writing_ = true;
        write = &frames_.front().message;
      }
      if (!cancelled_ && !producing_ && !end_ && frames_.size() < kMostFrames) {
        producing_ = produce = true;
      }
      if (!writing_ && !producing_ && !std::exchange(finished_, true)) {
        finish = cancelled_ ? absl::CancelledError("the call was ended")
                            : end_.value_or(absl::OkStatus());
      }
    }
    // The next frame is scheduled before the write starts, since gRPC copies a
    // frame to the socket on this thread.
    if (produce) ScheduleProduce();
    if (write != nullptr) this->StartWrite(write);
    if (!finish) return;
    // The place is free again before the client learns of the end.
    ticket_.reset();
    this->Finish(call_end_(*finish));
  }

  const CallEnd call_end_;
  const TaskQueue open_queue_;
  ThreadPool& pool_;
  Quota::Ticket ticket_;
  // These belong to whoever has set `producing_`.
  Open open_;
  std::unique_ptr<FrameSource<Message>> source_;

  absl::Mutex mutex_;
  // This is `source_`, once that is set.
  FrameSource<Message>* opened_ ABSL_GUARDED_BY(mutex_) = nullptr;
  // While `writing_` is set, gRPC is using the first frame.
  std::deque<Frame<Message>> frames_ ABSL_GUARDED_BY(mutex_);
  // The call's outcome, which is set once there are no more frames to make.
  std::optional<absl::Status> end_ ABSL_GUARDED_BY(mutex_);
  absl::Time written_ ABSL_GUARDED_BY(mutex_) = absl::Now();
  bool writing_ ABSL_GUARDED_BY(mutex_) = false;
  bool producing_ ABSL_GUARDED_BY(mutex_) = false;
  bool cancelled_ ABSL_GUARDED_BY(mutex_) = false;
  bool finished_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace croupier

#endif  // CROUPIER_SERVER_STREAMS_FRAME_WRITER_H_
