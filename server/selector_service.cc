#include "server/selector_service.h"

#include "base/names.h"
#include "proto/selector.grpc.pb.h"
#include "selector/follow.h"
#include "selector/make_mixture.h"
#include "selector/make_packing.h"
#include "selector/score_calls.h"
#include "selector/select_call.h"
#include "server/upload_reactor.h"

namespace croupier {
namespace {

using Context = grpc::CallbackServerContext;
using Unary = grpc::ServerUnaryReactor;

constexpr size_t kPageSize = 1000;

// Copies the settings that the stored record and the API's message have in
// common.
template <typename From, typename To>
void CopySettings(const From& from, To& to) {
  to.set_dataset(from.dataset());
  to.set_workers(from.workers());
  to.set_strategy(from.strategy());
  to.set_every_samples(from.every_samples());
  to.set_every_interval(from.every_interval());
  to.set_keep(from.keep());
  to.set_epochs(from.epochs());
  to.set_is_template(from.is_template());
  if (from.has_seed()) to.set_seed(from.seed());
}

class SelectorService final : public v1::Selector::CallbackService {
 public:
  explicit SelectorService(Backend& backend) : backend_(backend) {}

 private:
  grpc::ServerReadReactor<v1::SelectRequest>* Select(
      Context* context, v1::SelectResponse* response) override {
    auto call = std::make_shared<SelectCall>(backend_.store,
                                             Backend::CancelOf(context));
    return new UploadReactor<v1::SelectRequest>(
        backend_, context, "Select",
        [call = std::move(call),
         response](v1::SelectRequest request) -> absl::StatusOr<bool> {
          CROUPIER_ASSIGN_OR_RETURN(const auto made,
                                    call->Handle(std::move(request)));
          if (!made) return false;
          made->Describe(*response->mutable_selection());
          response->set_unknown_except_keys(call->unknown_except_keys());
          response->set_unscored(call->unscored());
          return true;
        });
  }

  Unary* CreatePipeline(Context* context, const v1::PipelineSettings* request,
                        v1::PipelineInfo* response) override {
    return backend_.Run(backend_.pipelines.QueueOf(request->id()), context,
                        "CreatePipeline", [=, this]() -> absl::Status {
                          storage::PipelineRecord record;
                          record.set_name(request->id());
                          CopySettings(*request, record);
                          CROUPIER_ASSIGN_OR_RETURN(
                              const auto pipeline,
                              backend_.pipelines.Create(record));
                          Fill(*pipeline, *response);
                          return absl::OkStatus();
                        });
  }

  Unary* ListPipelines(Context* context,
                       const v1::ListPipelinesRequest* request,
                       v1::ListPipelinesResponse* response) override {
    return backend_.Run(
        backend_.quick_pool, context, "ListPipelines", [=, this] {
          const auto page =
              catalog().ListPipelines(request->page_token(), kPageSize);
          for (const auto& pipeline : page) {
            v1::PipelineInfo& info = *response->add_pipelines();
            Fill(*pipeline, info);
            info.mutable_settings()->clear_strategy();
          }
          if (page.size() == kPageSize)
            response->set_next_page_token(page.back()->record.name());
          return absl::OkStatus();
        });
  }

  Unary* DescribePipeline(Context* context, const v1::PipelineRequest* request,
                          v1::PipelineInfo* response) override {
    return backend_.Run(backend_.quick_pool, context, "DescribePipeline",
                        [=, this]() -> absl::Status {
                          CROUPIER_ASSIGN_OR_RETURN(
                              const auto pipeline,
                              catalog().FindPipeline(request->pipeline()));
                          Fill(*pipeline, *response);
                          return absl::OkStatus();
                        });
  }

  Unary* DeletePipeline(Context* context, const v1::PipelineRequest* request,
                        v1::DeletePipelineResponse* /*response*/) override {
    return backend_.Run(backend_.delete_pool, context, "DeletePipeline",
                        [=, this] {
                          return backend_.pipelines.Delete(
                              request->pipeline(), request->request_id());
                        });
  }

  Unary* Trigger(Context* context, const v1::TriggerRequest* request,
                 v1::TriggerInfo* response) override {
    return backend_.Run(
        backend_.pipelines.QueueOf(request->pipeline()), context, "Trigger",
        [=, this]() -> absl::Status {
          CROUPIER_ASSIGN_OR_RETURN(
              const int64_t trigger,
              backend_.pipelines.Trigger(request->pipeline(),
                                         request->request_id(),
                                         Backend::CancelOf(context)));
          return FillTrigger(request->pipeline(), trigger, *response);
        });
  }

  Unary* DescribeTrigger(Context* context,
                         const v1::DescribeTriggerRequest* request,
                         v1::TriggerInfo* response) override {
    return backend_.Run(backend_.quick_pool, context, "DescribeTrigger",
                        [=, this] {
                          return FillTrigger(request->pipeline(),
                                             request->trigger(), *response);
                        });
  }

  Unary* Mix(Context* context, const v1::MixRequest* request,
             v1::SourceInfo* response) override {
    return backend_.Run(
        backend_.write_pool, context, "Mix", [=, this]() -> absl::Status {
          CROUPIER_ASSIGN_OR_RETURN(const auto made,
                                    MakeMixture(backend_.store, *request));
          made->Describe(*response);
          return absl::OkStatus();
        });
  }

  // The calls for one name take turns, so that the ranks of a job that all make
  // a source wait for the first, however long that takes.
  Unary* Pack(Context* context, const v1::PackRequest* request,
              v1::PackResponse* response) override {
    return backend_.Run(
        {backend_.scan_pool, request->name()}, context, "Pack", [=, this] {
          return Assign(
              MakePacks(backend_.store, *request, Backend::CancelOf(context)),
              *response);
        });
  }

  Unary* Bucket(Context* context, const v1::BucketRequest* request,
                v1::PackResponse* response) override {
    return backend_.Run(
        {backend_.scan_pool, request->name()}, context, "Bucket", [=, this] {
          return Assign(
              MakeBuckets(backend_.store, *request, Backend::CancelOf(context)),
              *response);
        });
  }

#define CROUPIER_SCORES(Method, Request, Response)                          \
  Unary* Method(Context* context, const v1::Request* request,               \
                v1::Response* response) override {                          \
    return backend_.Run(                                                    \
        {score_pool_, request->source()}, context, #Method,                 \
        [=, this] { return Answer(backend_.store, *request, *response); }); \
  }
  CROUPIER_SCORES(ReportScores, ScoreReport, ReportScoresResponse)
  CROUPIER_SCORES(GetScores, GetScoresRequest, Scores)
  CROUPIER_SCORES(ListScores, ListScoresRequest, ScoreNames)
  CROUPIER_SCORES(DeleteScores, DeleteScoresRequest, DeleteScoresResponse)
#undef CROUPIER_SCORES

  const Catalog& catalog() const { return backend_.store.catalog(); }

  void Fill(const Pipeline& pipeline, v1::PipelineInfo& info) const {
    info.mutable_settings()->set_id(pipeline.record.name());
    CopySettings(pipeline.record, *info.mutable_settings());
    info.set_triggers(pipeline.triggers.size());
    info.set_oldest_kept(pipeline.oldest_kept());
    if (const auto dataset = catalog().Find(pipeline.record.dataset());
        dataset.ok()) {
      info.set_pending_samples((*dataset)->samples() -
                               pipeline.Start(pipeline.triggers.size()));
    }
    info.set_fault(backend_.pipelines.Fault(pipeline).message());
  }

  absl::Status FillTrigger(const std::string& name, int64_t trigger,
                           v1::TriggerInfo& info) const {
    CROUPIER_ASSIGN_OR_RETURN(const auto pipeline,
                              catalog().FindPipeline(name));
    CROUPIER_RETURN_IF_ERROR(CheckFired(*pipeline, trigger));
    info.set_trigger(trigger);
    info.set_selection(SelectionName(name, trigger));
    info.set_samples(pipeline->triggers[trigger].samples);
    info.set_arrived(pipeline->triggers[trigger].arrived);
    return absl::OkStatus();
  }

  Backend& backend_;
  // Scores have their own pool, since their writes wait for one lock and must
  // not hold up appends meanwhile. One source's calls take turns, so a report
  // that its client has given up cannot overwrite a later one.
  ThreadPool score_pool_{4};
};

}  // namespace

std::shared_ptr<grpc::Service> MakeSelectorService(Backend& backend) {
  return std::make_shared<SelectorService>(backend);
}

}  // namespace croupier
