#ifndef CROUPIER_SERVER_APPEND_REACTOR_H_
#define CROUPIER_SERVER_APPEND_REACTOR_H_

#include <grpcpp/support/server_callback.h>

#include <atomic>
#include <memory>
#include <utility>

#include "base/status.h"
#include "base/thread_pool.h"
#include "server/append_call.h"
#include "server/call_end.h"
#include "server/quota.h"

namespace croupier {

// Drives an AppendCall on a pool. One task is under way at a time, so it
// needs no lock. The next message is read while samples are stored. It deletes
// itself.
class AppendReactor final
    : public grpc::ServerBidiReactor<v1::AppendRequest, v1::AppendResponse> {
 public:
  AppendReactor(ThreadPool& pool, Quota& quota, Store& store,
                SegmentHost& segments, CallEnd call_end)
      : call_end_(call_end),
        pool_(pool),
        ticket_(quota.Take()),
        call_(std::make_unique<AppendCall>(store, &segments)) {
    if (ticket_) {
      Read(1);
    } else {
      Fail(Error(absl::StatusCode::kAborted,
                 "the server has reached its limit of ", quota.limit(),
                 " open appends and selections; try again when one ends"));
    }
  }

  void OnReadDone(bool ok) override {
    read_ = ok;
    Arrive();
  }

  // A failed write needs no handling, since the next read fails too. No read
  // follows the receipt.
  void OnWriteDone(bool /*ok*/) override {
    if (response_.has_receipt()) return Finish(call_end_(absl::OkStatus()));
    Read(1);
  }

  void OnDone() override { delete this; }

 private:
  // Starts to read a message, which is handled once Arrive has been called
  // `awaited` times.
  void Read(int awaited) {
    awaited_ = awaited;
    StartRead(&request_);
  }

  void Arrive() {
    if (awaited_.fetch_sub(1) == 1) pool_.Schedule([this] { Handle(); });
  }

  void Handle() {
    if (!read_)
      return Fail(
          Invalid("the append ended without `commit`, so nothing was stored"));
    v1::AppendRequest request = std::exchange(request_, {});
    // After a message with no answer, the next read can start at once.
    if (!AppendCall::HasAnswer(request)) Read(2);
    auto answer = call_->Handle(std::move(request));
    if (!answer.ok()) return Fail(answer.status());
    if (!answer->has_value()) return Arrive();
    response_ = **std::move(answer);
    // The dataset is free again before the client learns of the end.
    if (response_.has_receipt()) call_.reset();
    StartWrite(&response_);
  }

  void Fail(const absl::Status& status) {
    call_.reset();
    Finish(call_end_(status));
  }

  const CallEnd call_end_;
  ThreadPool& pool_;
  const Quota::Ticket ticket_;
  std::unique_ptr<AppendCall> call_;
  v1::AppendRequest request_;
  bool read_ = false;
  std::atomic<int> awaited_ = 0;
  v1::AppendResponse response_;
};

}  // namespace croupier

#endif  // CROUPIER_SERVER_APPEND_REACTOR_H_
