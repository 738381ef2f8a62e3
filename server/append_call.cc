#include "server/append_call.h"

#include <utility>

#include "base/status.h"

namespace croupier {
namespace {

v1::AppendResponse Answer(const Receipt& receipt, bool repeated) {
  v1::AppendResponse response;
  response.mutable_receipt()->set_appended(receipt.appended);
  response.mutable_receipt()->set_samples(receipt.samples);
  response.mutable_receipt()->set_repeated(repeated);
  return response;
}

}  // namespace

absl::StatusOr<v1::AppendResponse> AppendCall::Begin(
    const v1::AppendRequest::Begin& begin) {
  IngestOptions options = {.dataset = begin.dataset(),
                           .rule = begin.partition_rule(),
                           .request_id = begin.request_id()};
  if (begin.has_schema()) options.schema = begin.schema();
  CROUPIER_ASSIGN_OR_RETURN(ingest_, store_.datasets().BeginIngest(options));
  const std::optional<Receipt>& earlier = ingest_->earlier();
  return earlier ? Answer(*earlier, true) : v1::AppendResponse();
}

absl::StatusOr<std::optional<v1::AppendResponse>> AppendCall::Handle(
    v1::AppendRequest request) {
  if (request.has_begin() == (ingest_ != nullptr)) {
    return Invalid("an append starts with `begin`, and has it only once");
  }
  switch (request.part_case()) {
    case v1::AppendRequest::kBegin:
      return Begin(request.begin());
    case v1::AppendRequest::kSamples:
      CROUPIER_RETURN_IF_ERROR(
          ingest_->Add(std::move(*request.mutable_samples())));
      return std::nullopt;
    case v1::AppendRequest::kLabelNames:
      for (const std::string& name : request.label_names().names()) {
        CROUPIER_RETURN_IF_ERROR(ingest_->DeclareLabel(name));
      }
      return std::nullopt;
    case v1::AppendRequest::kCommit: {
      CROUPIER_ASSIGN_OR_RETURN(const Receipt receipt, ingest_->Commit());
      return Answer(receipt, false);
    }
    default:
      return Invalid("an append message is empty, or of an unknown kind");
  }
}

}  // namespace croupier
