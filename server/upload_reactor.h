#ifndef CROUPIER_SERVER_UPLOAD_REACTOR_H_
#define CROUPIER_SERVER_UPLOAD_REACTOR_H_

#include <grpcpp/support/server_callback.h>

#include <functional>
#include <memory>
#include <string_view>
#include <utility>

#include "base/status.h"
#include "server/backend.h"

namespace croupier {

// Drives a call that takes many messages and has one answer. It works on a
// pool, one message at a time, and deletes itself.
template <typename Request>
class UploadReactor final : public grpc::ServerReadReactor<Request> {
 public:
  // Returns true once it has handled the last message, and filled in the
  // answer. It is destroyed before the client learns of the end.
  using Handler = std::function<absl::StatusOr<bool>(Request)>;

  UploadReactor(Backend& backend, grpc::CallbackServerContext* context,
                std::string_view method, Handler handle)
      : pool_(backend.scan_pool),
        ticket_(backend.uploads.Take()),
        end_(backend.EndOf(context, method)),
        handle_(std::move(handle)) {
    if (ticket_) {
      this->StartRead(&request_);
    } else {
      End(Error(absl::StatusCode::kAborted,
                "the server has reached its limit of ", backend.uploads.limit(),
                " open appends and selections; try again when one ends"));
    }
  }

  void OnReadDone(bool ok) override {
    pool_.Schedule([this, ok] {
      if (!ok)
        return End(
            Invalid("the call ended before a message without `more`, so "
                    "nothing was stored"));
      const absl::StatusOr<bool> done = handle_(std::exchange(request_, {}));
      if (done.ok() && !*done) return this->StartRead(&request_);
      End(done.status());
    });
  }

  void OnDone() override { delete this; }

 private:
  void End(const absl::Status& status) {
    handle_ = nullptr;
    this->Finish(end_(status));
  }

  ThreadPool& pool_;
  const Quota::Ticket ticket_;
  const CallEnd end_;
  Handler handle_;
  Request request_;
};

}  // namespace croupier

#endif  // CROUPIER_SERVER_UPLOAD_REACTOR_H_
