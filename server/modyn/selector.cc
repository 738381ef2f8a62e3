#include <nlohmann/json.hpp>

#include "order/permutation.h"
#include "proto/modyn_selector.grpc.pb.h"
#include "samples/schema.h"
#include "selector/follow.h"
#include "server/backend.h"
#include "server/modyn/converted_frames.h"
#include "server/modyn/inform.h"
#include "server/modyn/services.h"
#include "server/streams/get_frames.h"

namespace croupier {
namespace {

using Context = grpc::CallbackServerContext;
using Unary = grpc::ServerUnaryReactor;

absl::StatusOr<int32_t> Narrow(int64_t number, std::string_view what) {
  if (number <= INT32_MAX) return static_cast<int32_t>(number);
  return Error(absl::StatusCode::kOutOfRange,
               "Modyn's protocol has 32 bits for ", number, " ", what);
}

// Returns the name of the class that Modyn's trainer loads for a downsampler.
std::string RemoteClass(const std::string& name) {
  const bool plain = name == "Loss" || name == "GradNorm" || name == "RS2" ||
                     name == "RHOLoss";
  return absl::StrCat("Remote", name,
                      plain ? "Downsampling" : "DownsamplingStrategy");
}

// Returns the settings that Modyn's trainer expects of a downsampler, even if
// the user has left them out.
nlohmann::json DefaultsOf(const std::string& name) {
  nlohmann::json defaults = nlohmann::json::object();
  const bool batched = name == "Craig" || name == "Submodular";
  const bool gradients = batched || name == "GradMatch";
  if (gradients || name == "Uncertainty" || name == "KcenterGreedy")
    defaults["balance"] = false;
  if (gradients) defaults["full_grad_approximation"] = "LastLayer";
  if (batched) {
    defaults["selection_batch"] = 64;
    defaults[name == "Craig" ? "greedy" : "submodular_optimizer"] =
        "NaiveGreedy";
  }
  return defaults;
}

// Answers one call from a snapshot of a pipeline.
class Answers {
 public:
  static absl::StatusOr<Answers> For(Backend& backend, int32_t id,
                                     Context* context) {
    CROUPIER_ASSIGN_OR_RETURN(
        auto pipeline, backend.store.catalog().FindPipeline(absl::StrCat(id)));
    CROUPIER_ASSIGN_OR_RETURN(
        StrategyConfig config,
        StrategyConfig::Parse(pipeline->record.strategy()));
    return Answers(backend, context, std::move(pipeline), std::move(config));
  }

  absl::Status Answer(const selector::GetNumberOfSamplesRequest& request,
                      selector::NumberOfSamplesResponse& response) const {
    CROUPIER_ASSIGN_OR_RETURN(const auto selection,
                              Selection(request.trigger_id()));
    CROUPIER_ASSIGN_OR_RETURN(const int32_t samples,
                              Narrow(selection->samples(), "samples"));
    response.set_num_samples(samples);
    return absl::OkStatus();
  }

  absl::Status Answer(const selector::GetNumberOfPartitionsRequest& request,
                      selector::NumberOfPartitionsResponse& response) const {
    CROUPIER_ASSIGN_OR_RETURN(const auto selection,
                              Selection(request.trigger_id()));
    CROUPIER_ASSIGN_OR_RETURN(
        const int32_t partitions,
        Narrow(CeilDiv(selection->samples(), config_.keys_in_partition),
               "partitions"));
    response.set_num_partitions(partitions);
    return absl::OkStatus();
  }

  absl::Status Answer(const selector::GetStatusBarScaleRequest& /*request*/,
                      selector::StatusBarScaleResponse& response) const {
    const Downsampler& down = downsampler();
    response.set_status_bar_scale(
        down.name.empty() ? 100 : static_cast<int32_t>(down.ratio.ratio));
    return absl::OkStatus();
  }

  absl::Status Answer(const selector::GetAvailableLabelsRequest& /*request*/,
                      selector::AvailableLabelsResponse& response) const {
    if (last() < 0) return absl::OkStatus();
    CROUPIER_ASSIGN_OR_RETURN(
        Candidates window, WindowOf(backend_.store, *pipeline_, config_, last(),
                                    pipeline_->triggers[last()].arrived));
    window.cancelled = Backend::CancelOf(context_);
    if (!HasLabels(window.dataset->schema())) return absl::OkStatus();
    CROUPIER_ASSIGN_OR_RETURN(const Counts counts, Count(window, By::kLabel));
    for (const auto& [label, samples] : counts)
      response.add_available_labels(label);
    return absl::OkStatus();
  }

  absl::Status Answer(const selector::GetSelectionStrategyRequest& /*request*/,
                      selector::SelectionStrategyResponse& response) const {
    const Downsampler& down = downsampler();
    nlohmann::json config = nlohmann::json::object();
    if (!down.name.empty()) {
      response.set_downsampling_enabled(true);
      response.set_strategy_name(RemoteClass(down.name));
      config = DefaultsOf(down.name);
      const auto given = nlohmann::json::parse(down.rest);
      for (const auto& [name, value] : given.items()) {
        if (!value.is_null()) config[name] = value;
      }
      config.update({{"downsampling_ratio", down.ratio.ratio},
                     {"ratio_max", down.ratio.ratio_max},
                     {"maximum_keys_in_memory", config_.keys_in_partition},
                     {"sample_then_batch", down.sample_then_batch}});
      if (down.sample_then_batch) config["downsampling_period"] = down.period;
      if (down.name == "RS2") config["replacement"] = down.with_replacement;
    }
    response.mutable_downsampler_config()->set_value(config.dump());
    return absl::OkStatus();
  }

  absl::Status Answer(const selector::UsesWeightsRequest& /*request*/,
                      selector::UsesWeightsResponse& response) const {
    response.set_uses_weights(config_.uses_weights);
    return absl::OkStatus();
  }

  absl::StatusOr<std::unique_ptr<FrameSource<selector::SamplesResponse>>>
  Frames(const selector::GetSamplesRequest& request) const {
    CROUPIER_ASSIGN_OR_RETURN(const auto selection,
                              Selection(request.trigger_id()));
    const int64_t each = config_.keys_in_partition;
    const int64_t partitions = CeilDiv(selection->samples(), each);
    if (request.partition_id() < 0 || request.partition_id() >= partitions) {
      return Invalid("there is no partition ", request.partition_id(), ": ",
                     selection->DisplayName(), " has ", partitions);
    }
    const int64_t workers = pipeline_->record.workers();
    CROUPIER_RETURN_IF_ERROR(
        CheckRange("worker", request.worker_id(), 0, workers - 1));
    const int64_t start = request.partition_id() * each;
    const int64_t size = std::min(each, selection->samples() - start);
    const auto [offset, count] = SliceOf(size, request.worker_id(), workers);
    const storage::PipelineRecord& record = pipeline_->record;
    const Permutation shuffle(
        size, HashKey({record.has_seed() ? record.seed() : record.first_seed(),
                       static_cast<uint64_t>(request.trigger_id()),
                       static_cast<uint64_t>(request.partition_id())}));
    const SourceView view = {
        selection, std::make_shared<ColumnSet>(selection->schema(), false,
                                               false, true, std::span<int>())};
    return std::make_unique<ConvertedFrames<selector::SamplesResponse>>(
        std::make_unique<GetFrames>(SampleReader(
            backend_.cache, view, count,
            [=](int64_t i) { return start + shuffle.Apply(offset + i); })),
        [](const v1::Samples& samples, selector::SamplesResponse& response) {
          *response.mutable_training_samples_subset() = samples.keys();
          *response.mutable_training_samples_weights() = samples.weights();
          response.mutable_training_samples_weights()->Resize(
              samples.keys_size(), 1);
        });
  }

 private:
  Answers(Backend& backend, Context* context,
          std::shared_ptr<const Pipeline> pipeline, StrategyConfig config)
      : backend_(backend),
        context_(context),
        pipeline_(std::move(pipeline)),
        config_(std::move(config)) {}

  int64_t last() const { return pipeline_->triggers.size() - 1; }
  const Downsampler& downsampler() const {
    return config_.DownsamplerAt(last());
  }

  absl::StatusOr<std::shared_ptr<const PartitionedSource>> Selection(
      int32_t trigger) const {
    auto selection = FindSelection(backend_.store, *pipeline_, trigger);
    if (!absl::IsOutOfRange(selection.status())) return selection;
    return absl::NotFoundError(selection.status().message());
  }

  Backend& backend_;
  Context* const context_;
  const std::shared_ptr<const Pipeline> pipeline_;
  const StrategyConfig config_;
};

class ModynSelector final : public selector::Selector::CallbackService {
 public:
  explicit ModynSelector(Backend& backend) : backend_(backend) {}

 private:
  // Serves a call on `queue`, unless its pipeline's id is unknown. A call that
  // may write then takes a template, on the pipeline's own queue.
  template <typename Request>
  Unary* Run(const TaskQueue& queue, Context* context, std::string_view method,
             const Request& request,
             const std::function<absl::Status()>& answer) {
    const std::string name = absl::StrCat(request.pipeline_id());
    if (backend_.store.catalog().FindPipeline(name).ok() ||
        !backend_.access.MayWrite(*context))
      return backend_.Run(queue, context, method, answer);
    return backend_.Run(QueueOf(request), context, method, [=, this] {
      return backend_.pipelines.WithTemplate(name, answer);
    });
  }

  template <typename Request>
  TaskQueue QueueOf(const Request& request) const {
    return backend_.pipelines.QueueOf(absl::StrCat(request.pipeline_id()));
  }

#define CROUPIER_UNARY(Method, Request, Response, pool)               \
  Unary* Method(Context* context, const selector::Request* request,   \
                selector::Response* response) override {              \
    return Run(backend_.pool, context, #Method, *request, [=, this] { \
      const auto answers =                                            \
          Answers::For(backend_, request->pipeline_id(), context);    \
      return answers.ok() ? answers->Answer(*request, *response)      \
                          : answers.status();                         \
    });                                                               \
  }
  CROUPIER_UNARY(get_number_of_samples, GetNumberOfSamplesRequest,
                 NumberOfSamplesResponse, quick_pool)
  CROUPIER_UNARY(get_number_of_partitions, GetNumberOfPartitionsRequest,
                 NumberOfPartitionsResponse, quick_pool)
  CROUPIER_UNARY(get_status_bar_scale, GetStatusBarScaleRequest,
                 StatusBarScaleResponse, quick_pool)
  CROUPIER_UNARY(get_available_labels, GetAvailableLabelsRequest,
                 AvailableLabelsResponse, scan_pool)
  CROUPIER_UNARY(get_selection_strategy, GetSelectionStrategyRequest,
                 SelectionStrategyResponse, quick_pool)
  CROUPIER_UNARY(uses_weights, UsesWeightsRequest, UsesWeightsResponse,
                 quick_pool)
#undef CROUPIER_UNARY

  grpc::ServerWriteReactor<selector::SamplesResponse>*
  get_sample_keys_and_weights(
      Context* context, const selector::GetSamplesRequest* request) override {
    return backend_.Send<selector::SamplesResponse>(
        backend_.frame_pool, context, "get_sample_keys_and_weights", [=, this] {
          const auto answers =
              Answers::For(backend_, request->pipeline_id(), context);
          return answers.ok() ? answers->Frames(*request) : answers.status();
        });
  }

  Unary* inform_data(Context* context,
                     const selector::DataInformRequest* request,
                     selector::DataInformResponse* response) override {
    return Run(QueueOf(*request), context, "inform_data", *request, [=, this] {
      response->mutable_log()->set_value("{}");
      return Inform(backend_.store, backend_.pipelines, *request,
                    /*trigger=*/false, Backend::CancelOf(context))
          .status();
    });
  }

  Unary* inform_data_and_trigger(Context* context,
                                 const selector::DataInformRequest* request,
                                 selector::TriggerResponse* response) override {
    return Run(QueueOf(*request), context, "inform_data_and_trigger", *request,
               [=, this]() -> absl::Status {
                 CROUPIER_ASSIGN_OR_RETURN(
                     const int64_t fired,
                     Inform(backend_.store, backend_.pipelines, *request,
                            /*trigger=*/true, Backend::CancelOf(context)));
                 response->set_trigger_id(static_cast<int32_t>(fired - 1));
                 response->mutable_log()->set_value("{}");
                 return absl::OkStatus();
               });
  }

  Unary* seed_selector(Context* context,
                       const selector::SeedSelectorRequest* request,
                       selector::SeedSelectorResponse* response) override {
    return backend_.Run(backend_.write_pool, context, "seed_selector",
                        [=, this] {
                          response->set_success(true);
                          return backend_.store.pipelines().SetDefaultSeed(
                              static_cast<uint64_t>(int64_t{request->seed()}));
                        });
  }

  Backend& backend_;
};

}  // namespace

std::shared_ptr<grpc::Service> MakeModynSelector(Backend& backend) {
  return std::make_shared<ModynSelector>(backend);
}

}  // namespace croupier
