#include "server/append_call.h"

#include <utility>

#include "base/limits.h"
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
  if (earlier) return Answer(*earlier, true);
  v1::AppendResponse response;
  response.set_takes_segment(segments_ != nullptr);
  return response;
}

// The client may write to the slot at any time. That is harmless, since the
// ingest copies whole samples before it looks at their values, and keeps no
// reference to the slot.
absl::Status AppendCall::AddShared(v1::AppendRequest request) {
  v1::Samples& samples = *request.mutable_samples();
  if (!lease_ || samples.more() ||
      request.shared_bytes_size() != samples.fields_size())
    return Invalid(
        "values in shared memory need a segment, whole samples and a size for "
        "each field");
  absl::Status lost =
      absl::UnavailableError("the append has lost its shared memory");
  const absl::StatusOr<Lease::Slot> slot =
      lease_->Connected() ? lease_->Take() : lost;
  if (!slot.ok()) return lost;
  std::string_view rest(slot->memory.data(), slot->memory.size());
  for (int i = 0; i < samples.fields_size(); ++i) {
    const int64_t size = request.shared_bytes(i);
    CROUPIER_RETURN_IF_ERROR(
        CheckRange("size of values in a slot", size, 0, std::ssize(rest)));
    samples.mutable_fields(i)->set_values(
        absl::MakeCordFromExternal(rest.substr(0, size), [] {}));
    rest.remove_prefix(size);
  }
  absl::Status added = ingest_->Add(std::move(samples));
  if (!lease_->Connected()) return lost;
  lease_->Deliver(0, /*last=*/false);
  return added;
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
          request.shared_bytes().empty()
              ? ingest_->Add(std::move(*request.mutable_samples()))
              : AddShared(std::move(request)));
      return std::nullopt;
    case v1::AppendRequest::kSegment: {
      v1::AppendResponse response;
      if (segments_ != nullptr && !lease_)
        lease_ = segments_->Offer(request.segment(), kMaxPieceBytes, 1,
                                  *response.mutable_segment());
      if (response.segment().id().empty()) response.clear_segment();
      return response;
    }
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
