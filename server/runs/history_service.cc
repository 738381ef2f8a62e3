#include "server/runs/history_service.h"

#include "proto/history.grpc.pb.h"
#include "server/backend.h"
#include "server/runs/explain.h"

namespace croupier {
namespace {

using Context = grpc::CallbackServerContext;
using Unary = grpc::ServerUnaryReactor;

class HistoryService final : public v1::History::CallbackService {
 public:
  HistoryService(Backend& backend, Planner& planner)
      : backend_(backend), planner_(planner) {}

 private:
  Unary* Explain(Context* context, const v1::ExplainRequest* request,
                 v1::Explanation* response) override {
    return backend_.Run(pool_, context, "Explain", [=, this] {
      return croupier::Explain(backend_.store, planner_, *request,
                               Backend::CancelOf(context), *response);
    });
  }

  Unary* ListLegs(Context* context, const v1::ListLegsRequest* request,
                  v1::ListLegsResponse* response) override {
    return backend_.Run(
        backend_.QueueOfRun(request->run(), pool_), context, "ListLegs",
        [=, this] { return planner_.history().List(*request, *response); });
  }

  Unary* FindStep(Context* context, const v1::FindStepRequest* request,
                  v1::FoundStep* response) override {
    return backend_.Run(
        backend_.QueueOfRun(request->run(), pool_), context, "FindStep",
        [=, this] { return planner_.FindStep(*request, *response); });
  }

  Unary* Skip(Context* context, const v1::SkipRequest* request,
              v1::SkipResponse* response) override {
    return backend_.Run(backend_.QueueOfRun(request->stream().run(), pool_),
                        context, "Skip", [=, this]() -> absl::Status {
                          CROUPIER_ASSIGN_OR_RETURN(
                              const Cursor to, planner_.Skip(request->stream(),
                                                             request->steps()));
                          response->set_cursor(to.Encode());
                          return absl::OkStatus();
                        });
  }

  Unary* Reweight(Context* context, const v1::ReweightRequest* request,
                  v1::CursorInfo* response) override {
    return backend_.Run(pool_, context, "Reweight", [=, this] {
      return Assign(planner_.Reweight(*request), *response);
    });
  }

  Unary* DescribeCursor(Context* context,
                        const v1::DescribeCursorRequest* request,
                        v1::CursorInfo* response) override {
    return backend_.Run(pool_, context, "DescribeCursor", [=, this] {
      return Assign(planner_.DescribeCursor(*request), *response);
    });
  }

  Backend& backend_;
  Planner& planner_;
  ThreadPool pool_{4};
};

}  // namespace

std::shared_ptr<grpc::Service> MakeHistoryService(Backend& backend,
                                                  Planner& planner) {
  return std::make_shared<HistoryService>(backend, planner);
}

}  // namespace croupier
