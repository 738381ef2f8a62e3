#include "server/links/link_service.h"

#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "proto/link.grpc.pb.h"
#include "server/backend.h"

namespace croupier {
namespace {

using Context = grpc::CallbackServerContext;

// Sends the answers of a call whose work runs on a pool. It deletes itself.
class LinkReactor final : public grpc::ServerWriteReactor<v1::LinkResponse> {
 public:
  // A report is dropped if the last is recent, or is still on its way.
  void Report(std::string_view pass, double done) {
    if (absl::Now() - reported_ < absl::Milliseconds(100)) return;
    reported_ = absl::Now();
    {
      absl::MutexLock lock(mutex_);
      if (!std::exchange(idle_, false)) return;
    }
    response_.set_pass(pass);
    response_.set_done(done);
    StartWrite(&response_);
  }

  void End(absl::StatusOr<v1::LinkResponse> last, const CallEnd& end) {
    {
      absl::MutexLock lock(mutex_, absl::Condition(&idle_));
    }
    if (!last.ok()) return Finish(end(last.status()));
    response_ = *std::move(last);
    StartWriteAndFinish(&response_, {}, end(absl::OkStatus()));
  }

  void OnWriteDone(bool /*ok*/) override {
    absl::MutexLock lock(mutex_);
    idle_ = true;
  }

  void OnDone() override { delete this; }

 private:
  // These two belong to the thread that does the work, while no write is on
  // its way.
  absl::Time reported_ = absl::Now();
  v1::LinkResponse response_;

  absl::Mutex mutex_;
  bool idle_ ABSL_GUARDED_BY(mutex_) = true;
};

class LinkService final : public v1::Links::CallbackService {
 public:
  LinkService(Backend& backend, Links links)
      : backend_(backend), links_(std::move(links)) {}

 private:
  // The calls for one dataset take turns, so the ranks of a job wait for the
  // first of them however long it takes.
  grpc::ServerWriteReactor<v1::LinkResponse>* Link(
      Context* context, const v1::LinkRequest* request) override {
    auto* reactor = new LinkReactor;
    pool_.Schedule(request->dataset(), [=, this,
                                        ticket = backend_.links.Take()] {
      reactor->End(
          ticket ? links_.Link(*request,
                               std::bind_front(&LinkReactor::Report, reactor),
                               Backend::CancelOf(context))
                 : absl::AbortedError("the server has too many open links; try "
                                      "again when one ends"),
          backend_.EndOf(context, "Link"));
    });
    return reactor;
  }

  Backend& backend_;
  const Links links_;
  ThreadPool pool_{4};
};

}  // namespace

std::shared_ptr<grpc::Service> MakeLinkService(Backend& backend, Links links) {
  return std::make_shared<LinkService>(backend, std::move(links));
}

}  // namespace croupier
