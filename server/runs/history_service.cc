#include "server/runs/history_service.h"

#include "base/limits.h"
#include "base/names.h"
#include "proto/history.grpc.pb.h"
#include "server/backend.h"
#include "server/runs/explain.h"

namespace croupier {
namespace {

using Context = grpc::CallbackServerContext;
using Unary = grpc::ServerUnaryReactor;

absl::StatusOr<Cursor> Jump(Planner& planner, bool replica,
                            v1::StreamRequest request, int64_t steps) {
  CROUPIER_RETURN_IF_ERROR(
      CheckRange("number of steps to skip", steps, 1, kMaxGlobalStep));
  request.set_record(v1::StreamRequest::NONE);
  request.mutable_columns()->Clear();
  CROUPIER_ASSIGN_OR_RETURN(const StreamPlan first, planner.Plan(request));
  Deal deal = first.deal;
  // These sources settle each epoch's length when it is reached.
  const bool varies = request.follow() || NamesPipeline(request.source());
  request.clear_epoch();
  for (int64_t epochs = 0; varies && steps > deal.steps(); ++epochs) {
    if (epochs == kMaxSkippedEpochs)
      return OverLimit("a skip can pass ", kMaxSkippedEpochs,
                       " epochs of a source that grows");
    steps -= deal.steps();
    request.set_cursor(deal.After(deal.steps()).Encode());
    CROUPIER_ASSIGN_OR_RETURN(const StreamPlan next, planner.Plan(request));
    deal = next.deal;
  }
  CROUPIER_ASSIGN_OR_RETURN(const Cursor to, deal.Skip(steps));
  if (request.run().empty() || replica) return to;
  // As with its streams, a job goes on while the disk is full.
  const absl::Status recorded = planner.history().Skip(request, first.deal, to);
  if (!absl::IsResourceExhausted(recorded)) CROUPIER_RETURN_IF_ERROR(recorded);
  return to;
}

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
    return backend_.Run(pool_, context, "ListLegs", [=, this] {
      return planner_.history().List(*request, *response);
    });
  }

  Unary* FindStep(Context* context, const v1::FindStepRequest* request,
                  v1::FoundStep* response) override {
    return backend_.Run(pool_, context, "FindStep", [=, this] {
      return planner_.history().Find(*request, *response);
    });
  }

  Unary* Skip(Context* context, const v1::SkipRequest* request,
              v1::SkipResponse* response) override {
    return backend_.Run(pool_, context, "Skip", [=, this]() -> absl::Status {
      CROUPIER_ASSIGN_OR_RETURN(const Cursor to,
                                Jump(planner_, backend_.store.read_only(),
                                     request->stream(), request->steps()));
      response->set_cursor(to.Encode());
      return absl::OkStatus();
    });
  }

  Backend& backend_;
  Planner& planner_;
  ThreadPool pool_{2};
};

}  // namespace

std::shared_ptr<grpc::Service> MakeHistoryService(Backend& backend,
                                                  Planner& planner) {
  return std::make_shared<HistoryService>(backend, planner);
}

}  // namespace croupier
