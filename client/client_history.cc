// The Client methods that call croupier.v1.History.

#include "base/text.h"
#include "client/client.h"
#include "client/connection/exchange.h"
#include "client/stream/stream_request.h"

namespace croupier {
namespace {

// These calls have the same answer for every rank, so the caller need not give
// a rank.
absl::StatusOr<v1::StreamRequest> ForAnyRank(ReaderOptions options) {
  options.rank = options.rank.value_or(0);
  return MakeRequest(options);
}

}  // namespace

absl::StatusOr<v1::Explanation> Client::Explain(const ReaderOptions& options,
                                                int64_t key) const {
  v1::ExplainRequest request;
  request.set_key(key);
  CROUPIER_ASSIGN_OR_RETURN(*request.mutable_stream(), ForAnyRank(options));
  return Ask<v1::Explanation>(*connection_, "History/Explain", request);
}

absl::StatusOr<v1::Explanation> Client::ExplainRun(std::string_view run,
                                                   int64_t key) const {
  CROUPIER_RETURN_IF_ERROR(CheckName("run name", run));
  v1::ExplainRequest request;
  request.set_key(key);
  request.set_run(run);
  return Ask<v1::Explanation>(*connection_, "History/Explain", request);
}

absl::StatusOr<std::vector<v1::Leg>> Client::ListLegs(
    std::string_view run) const {
  CROUPIER_RETURN_IF_ERROR(CheckName("run name", run));
  v1::ListLegsRequest request;
  request.set_run(run);
  return AllPages(*connection_, "History/ListLegs", request,
                  &v1::ListLegsResponse::legs);
}

absl::StatusOr<v1::FoundStep> Client::Replay(
    const ReplayOptions& options,
    const std::function<absl::Status(int64_t, const Batch&)>& take) const {
  CROUPIER_RETURN_IF_ERROR(CheckName("run name", options.run));
  v1::FindStepRequest request;
  request.set_run(options.run);
  request.set_global_step(options.global_step);
  if (options.leg) request.set_leg(*options.leg);
  CROUPIER_ASSIGN_OR_RETURN(
      auto found,
      Ask<v1::FoundStep>(*connection_, "History/FindStep", request));
  const v1::StreamRequest& stream = found.stream();
  const int64_t last = options.rank.value_or(stream.world_size() - 1);
  for (int64_t rank = options.rank.value_or(0); rank <= last; ++rank) {
    CROUPIER_ASSIGN_OR_RETURN(const auto reader,
                              Read({.source = stream.source(),
                                    .batch_size = stream.batch_size(),
                                    .tail = static_cast<Tail>(stream.tail()),
                                    .cursor = stream.cursor(),
                                    .rank = rank,
                                    .world_size = stream.world_size(),
                                    .prefetch = 0,
                                    .max_steps = 1,
                                    .columns = options.columns}));
    CROUPIER_ASSIGN_OR_RETURN(const std::optional<Batch> batch, reader->Next());
    if (!batch)
      return absl::DataLossError("the server found a step that is none");
    CROUPIER_RETURN_IF_ERROR(take(rank, *batch));
  }
  return found;
}

absl::StatusOr<std::string> Client::Skip(const ReaderOptions& options,
                                         int64_t steps) const {
  v1::SkipRequest request;
  request.set_steps(steps);
  CROUPIER_ASSIGN_OR_RETURN(*request.mutable_stream(), ForAnyRank(options));
  CROUPIER_ASSIGN_OR_RETURN(
      const auto response,
      Ask<v1::SkipResponse>(*connection_, "History/Skip", request));
  return response.cursor();
}

absl::StatusOr<v1::CursorInfo> Client::Reweight(
    const v1::ReweightRequest& request) const {
  CROUPIER_RETURN_IF_ERROR(CheckName("source name", request.source()));
  CROUPIER_RETURN_IF_ERROR(Cursor::Decode(request.cursor()).status());
  for (const v1::ReweightRequest::Weight& weight : request.weights())
    CROUPIER_RETURN_IF_ERROR(CheckName("source name", weight.source()));
  return Ask<v1::CursorInfo>(*connection_, "History/Reweight", request);
}

absl::StatusOr<v1::CursorInfo> Client::DescribeCursor(
    std::string_view source, std::string_view cursor) const {
  CROUPIER_RETURN_IF_ERROR(CheckName("source name", source));
  CROUPIER_RETURN_IF_ERROR(Cursor::Decode(cursor).status());
  v1::DescribeCursorRequest request;
  request.set_source(source);
  request.set_cursor(cursor);
  return Ask<v1::CursorInfo>(*connection_, "History/DescribeCursor", request);
}

}  // namespace croupier
