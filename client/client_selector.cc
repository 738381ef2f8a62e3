// The Client methods that call croupier.v1.Selector.

#include <algorithm>

#include "absl/time/clock.h"
#include "base/limits.h"
#include "base/text.h"
#include "base/version.h"
#include "client/client.h"
#include "client/connection/exchange.h"

namespace croupier {
namespace {

constexpr int kKeysInMessage = 128 * kKiB;

// Adds the entries from index `at` on that fit one message.
template <typename List>
void Cut(const List& from, int at, List* to) {
  to->Add(from.begin() + std::min(at, from.size()),
          from.begin() +
              std::min<int64_t>(int64_t{at} + kKeysInMessage, from.size()));
}

// Gives a request an id if it has none, so that a retry does nothing twice.
template <typename Request>
Request Once(Request request) {
  if (request.request_id().empty()) request.set_request_id(RandomId());
  return request;
}

v1::SelectRequest PartOf(const v1::SelectRequest& keys, int at) {
  v1::SelectRequest part;
  part.set_more(true);
  Cut(keys.keys(), at, part.mutable_keys());
  Cut(keys.weights(), at, part.mutable_weights());
  Cut(keys.except_keys(), at, part.mutable_except_keys());
  return part;
}

template <typename Request>
absl::StatusOr<Request> ForPipeline(std::string_view pipeline) {
  CROUPIER_RETURN_IF_ERROR(CheckName("pipeline id", pipeline));
  Request request;
  request.set_pipeline(pipeline);
  return request;
}

template <typename Request>
absl::StatusOr<Request> ForScores(std::string_view source,
                                  std::string_view name) {
  CROUPIER_RETURN_IF_ERROR(CheckName("source name", source));
  CROUPIER_RETURN_IF_ERROR(CheckName("name of the scores", name));
  Request request;
  request.set_source(source);
  request.set_name(name);
  return request;
}

// An older server would ignore the settings that came with curation, and make
// another source than was asked for.
absl::Status CheckCurates(Connection& connection, std::string_view what) {
  CROUPIER_ASSIGN_OR_RETURN(
      const auto stats,
      Ask<v1::Stats>(connection, "GetStats", v1::GetStatsRequest()));
  if (std::ranges::count(stats.features(), kCurationFeature) > 0)
    return absl::OkStatus();
  return Error(absl::StatusCode::kUnimplemented, "the server is too old to ",
               what, ": upgrade it");
}

}  // namespace

absl::StatusOr<v1::SelectResponse> Client::Select(
    const v1::SelectRequest& request,
    const std::function<absl::Status(const KeySink&)>& write) const {
  CROUPIER_RETURN_IF_ERROR(CheckName("dataset name", request.dataset()));
  CROUPIER_RETURN_IF_ERROR(CheckName("selection name", request.name()));
  for (const std::string& label : request.labels())
    CROUPIER_RETURN_IF_ERROR(CheckName("label", label));
  if (request.has_by_score())
    CROUPIER_RETURN_IF_ERROR(
        CheckName("name of the scores", request.by_score().name()));
  if (!IsUtf8(request.where())) return Invalid("the filter is not UTF-8 text");
  for (const std::string& by : {request.split().by(), request.balance_by()}) {
    if (!by.empty()) CROUPIER_RETURN_IF_ERROR(CheckName("field name", by));
  }
  if (request.has_where() || !request.split().by().empty() ||
      !request.balance_by().empty() || request.repeat() ||
      request.has_temperature())
    CROUPIER_RETURN_IF_ERROR(
        CheckCurates(*connection_, "select by fields or repeat rare classes"));
  v1::SelectRequest first = Once(request);
  first.clear_keys();
  first.clear_weights();
  first.clear_except_keys();
  first.set_more(true);
  for (Retrier retrier(*connection_);;) {
    const std::unique_ptr<Call> call =
        connection_->Start("Selector/Select", retrier.route());
    bool open = call->Write(first);
    const KeySink send = [&](const v1::SelectRequest& keys) -> absl::Status {
      if (!keys.weights().empty() && keys.weights_size() != keys.keys_size()) {
        return Invalid("there are ", keys.keys_size(), " keys and ",
                       keys.weights_size(), " weights");
      }
      for (int at = 0;
           open && at < std::max(keys.keys_size(), keys.except_keys_size());
           at += kKeysInMessage) {
        open = call->Write(PartOf(keys, at));
      }
      return open ? absl::OkStatus()
                  : absl::CancelledError("the call has ended");
    };
    absl::Status written = send(request);
    if (written.ok() && write) written = write(send);
    // If the call is still open, any error is the caller's own. Returning
    // cancels the call, which then stores nothing.
    if (open) CROUPIER_RETURN_IF_ERROR(written);
    v1::SelectResponse response;
    if (open && call->WriteLast(v1::SelectRequest())) call->Read(response);
    const absl::Status status = call->Finish();
    if (status.ok()) return response;
    CROUPIER_RETURN_IF_ERROR(retrier.After(status));
  }
}

absl::StatusOr<v1::SourceInfo> Client::Mix(
    const v1::MixRequest& request) const {
  CROUPIER_RETURN_IF_ERROR(CheckName("mixture name", request.name()));
  for (const std::string& source : request.sources())
    CROUPIER_RETURN_IF_ERROR(CheckName("source name", source));
  // An older server would take the weights for shares of the samples. It has no
  // packed or bucketed source.
  if (request.weights_in_tokens() && !request.sources().empty()) {
    CROUPIER_ASSIGN_OR_RETURN(const v1::SourceInfo first,
                              Describe(request.sources(0)));
    if (!first.has_packing())
      return Conflict("the tokens of ", Quote(first.name()),
                      " have not been counted: pack or bucket it");
  }
  if (request.shuffle_turns())
    CROUPIER_RETURN_IF_ERROR(CheckCurates(*connection_, "shuffle turns"));
  return Ask<v1::SourceInfo>(*connection_, "Selector/Mix", Once(request));
}

absl::StatusOr<v1::PackResponse> Client::Pack(
    const v1::PackRequest& request) const {
  CROUPIER_RETURN_IF_ERROR(CheckName("source name", request.source()));
  CROUPIER_RETURN_IF_ERROR(CheckName("source name", request.name()));
  for (const std::string& field : request.fields())
    CROUPIER_RETURN_IF_ERROR(CheckName("field name", field));
  return Ask<v1::PackResponse>(*connection_, "Selector/Pack", Once(request));
}

absl::StatusOr<v1::PackResponse> Client::Bucket(
    const v1::BucketRequest& request) const {
  CROUPIER_RETURN_IF_ERROR(CheckName("source name", request.source()));
  CROUPIER_RETURN_IF_ERROR(CheckName("source name", request.name()));
  CROUPIER_RETURN_IF_ERROR(CheckName("field name", request.field()));
  return Ask<v1::PackResponse>(*connection_, "Selector/Bucket", Once(request));
}

absl::Status Client::ReportScores(const v1::ScoreReport& report) const {
  if (report.scores_size() != report.keys_size() ||
      (!report.sources().empty() &&
       report.sources_size() != report.keys_size()))
    return Invalid("there are ", report.keys_size(), " keys, ",
                   report.scores_size(), " scores and ", report.sources_size(),
                   " sources");
  // An older server would store such a report.
  if (report.check_only())
    return Invalid(
        "ReportScores always stores its report: leave out check_only");
  auto send = [&](int at, bool check_only) -> absl::Status {
    CROUPIER_ASSIGN_OR_RETURN(
        auto part, ForScores<v1::ScoreReport>(report.source(), report.name()));
    Cut(report.keys(), at, part.mutable_keys());
    Cut(report.scores(), at, part.mutable_scores());
    Cut(report.sources(), at, part.mutable_sources());
    part.set_check_only(check_only);
    return Ask<v1::ReportScoresResponse>(*connection_, "Selector/ReportScores",
                                         part)
        .status();
  };
  // The later parts are checked first, so that a refused report stores nothing.
  for (int at = kKeysInMessage; at < report.keys_size(); at += kKeysInMessage)
    CROUPIER_RETURN_IF_ERROR(send(at, /*check_only=*/true));
  for (int at = 0; at == 0 || at < report.keys_size(); at += kKeysInMessage)
    CROUPIER_RETURN_IF_ERROR(send(at, /*check_only=*/false));
  return absl::OkStatus();
}

absl::StatusOr<std::vector<float>> Client::GetScores(
    std::string_view source, std::string_view name,
    std::span<const int64_t> keys) const {
  std::vector<float> scores;
  do {
    CROUPIER_ASSIGN_OR_RETURN(auto request,
                              ForScores<v1::GetScoresRequest>(source, name));
    const std::span part =
        keys.first(std::min<size_t>(keys.size(), kKeysInMessage));
    keys = keys.subspan(part.size());
    request.mutable_keys()->Add(part.begin(), part.end());
    CROUPIER_ASSIGN_OR_RETURN(
        const auto answer,
        Ask<v1::Scores>(*connection_, "Selector/GetScores", request));
    scores.insert(scores.end(), answer.scores().begin(), answer.scores().end());
  } while (!keys.empty());
  return scores;
}

absl::StatusOr<std::vector<std::string>> Client::ListScores(
    std::string_view source) const {
  CROUPIER_RETURN_IF_ERROR(CheckName("source name", source));
  v1::ListScoresRequest request;
  request.set_source(source);
  return AllPages(*connection_, "Selector/ListScores", request,
                  &v1::ScoreNames::names);
}

absl::Status Client::DeleteScores(std::string_view source,
                                  std::string_view name) const {
  CROUPIER_ASSIGN_OR_RETURN(auto request,
                            ForScores<v1::DeleteScoresRequest>(source, name));
  request.set_request_id(RandomId());
  return Ask<v1::DeleteScoresResponse>(*connection_, "Selector/DeleteScores",
                                       request)
      .status();
}

absl::StatusOr<v1::PipelineInfo> Client::CreatePipeline(
    const v1::PipelineSettings& settings) const {
  CROUPIER_RETURN_IF_ERROR(CheckName("pipeline id", settings.id()));
  CROUPIER_RETURN_IF_ERROR(CheckName("dataset name", settings.dataset()));
  if (!IsUtf8(settings.strategy()))
    return Invalid("the strategy is not UTF-8 text");
  auto info =
      Ask<v1::PipelineInfo>(*connection_, "Selector/CreatePipeline", settings);
  if (info.ok() && settings.is_template() && !info->settings().is_template()) {
    return Error(absl::StatusCode::kUnimplemented,
                 "the server is too old to know templates, and has made ",
                 Quote(settings.id()),
                 " an ordinary pipeline: delete it, and upgrade the server");
  }
  return info;
}

absl::StatusOr<std::vector<v1::PipelineInfo>> Client::ListPipelines() const {
  return AllPages(*connection_, "Selector/ListPipelines",
                  v1::ListPipelinesRequest(),
                  &v1::ListPipelinesResponse::pipelines);
}

absl::StatusOr<v1::PipelineInfo> Client::DescribePipeline(
    std::string_view pipeline) const {
  CROUPIER_ASSIGN_OR_RETURN(const auto request,
                            ForPipeline<v1::PipelineRequest>(pipeline));
  return Ask<v1::PipelineInfo>(*connection_, "Selector/DescribePipeline",
                               request);
}

absl::Status Client::DeletePipeline(std::string_view pipeline) const {
  CROUPIER_ASSIGN_OR_RETURN(auto request,
                            ForPipeline<v1::PipelineRequest>(pipeline));
  request.set_request_id(RandomId());
  return Ask<v1::DeletePipelineResponse>(*connection_,
                                         "Selector/DeletePipeline", request)
      .status();
}

absl::StatusOr<v1::TriggerInfo> Client::Trigger(
    std::string_view pipeline, std::string_view request_id) const {
  CROUPIER_ASSIGN_OR_RETURN(auto request,
                            ForPipeline<v1::TriggerRequest>(pipeline));
  request.set_request_id(request_id.empty() ? RandomId()
                                            : std::string(request_id));
  CROUPIER_RETURN_IF_ERROR(CheckName("request id", request.request_id()));
  return Ask<v1::TriggerInfo>(*connection_, "Selector/Trigger", request);
}

absl::StatusOr<v1::TriggerInfo> Client::WaitForTrigger(
    std::string_view pipeline, int64_t trigger, absl::Duration timeout) const {
  CROUPIER_ASSIGN_OR_RETURN(auto request,
                            ForPipeline<v1::DescribeTriggerRequest>(pipeline));
  request.set_trigger(trigger);
  v1::TriggerInfo info;
  CROUPIER_RETURN_IF_ERROR(Exchange(
      *connection_, "Selector/DescribeTrigger", request,
      [&](Call& call) { call.Read(info); }, absl::Now() + timeout));
  return info;
}

}  // namespace croupier
