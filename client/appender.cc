#include "client/appender.h"

#include <functional>
#include <utility>

#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "client/connection/connection.h"
#include "client/connection/exchange.h"
#include "client/interrupt.h"
#include "samples/pieces.h"
#include "samples/schema.h"

namespace croupier {
namespace {

// Uploads are limited, or a server that dies at the same point each time would
// be fed for ever.
constexpr int kMostUploads = 5;
constexpr int kNamesInMessage = 4096;
// A smaller append is over before fresh shared memory has paid for itself.
constexpr int64_t kBytesBeforeSharing = 8 * kMiB;

}  // namespace

Appender::Appender(std::unique_ptr<Call> call, const AppendOptions& options,
                   SegmentPool* segments)
    : options_(options), call_(std::move(call)), segments_(segments) {}

Appender::~Appender() = default;

absl::StatusOr<v1::AppendReceipt> Appender::Run(Connection& connection,
                                                AppendOptions options,
                                                const Writer& write) {
  if (options.request_id.empty()) options.request_id = RandomId();
  CROUPIER_RETURN_IF_ERROR(CheckName("dataset name", options.dataset));
  CROUPIER_RETURN_IF_ERROR(CheckName("request id", options.request_id));
  CROUPIER_RETURN_IF_ERROR(CheckSchema(options.schema));
  Retrier retrier(connection);
  // Why the last upload that the server accepted has failed.
  absl::Status cause;
  for (int uploads = 0;;) {
    // Any fork ends a segment and so its upload. Only an upload that can be
    // made again uses one, and the next does without.
    Appender appender(
        connection.Start("Append", retrier.route()), options,
        options.repeatable && cause.ok() ? connection.segments() : nullptr);
    const bool last = uploads == (options.repeatable ? kMostUploads : 1);
    // The last try only asks whether the one before was committed.
    auto receipt = appender.Try(!last ? write : [&](Appender&) {
      return Error(absl::StatusCode::kUnavailable,
                   cause.GetPayload(kBusy)
                       ? cause.message()
                       : "the connection broke during the append",
                   ", and nothing was stored");
    });
    if (receipt.ok()) {
      if (!cause.ok()) receipt->set_repeated(false);
      return receipt;
    }
    if (appender.accepted_) {
      // If the call itself did not fail, the error is the writer's own or the
      // verdict of the last try, and is final.
      if (appender.failure_.ok()) return receipt;
      cause = appender.failure_;
      // A server that cannot write for now gets the whole retry timeout.
      if (!options.repeatable || !cause.GetPayload(kBusy)) {
        ++uploads;
        retrier.Reset();
      }
    }
    const absl::Status status = retrier.After(receipt.status());
    if (absl::IsUnavailable(status) && !cause.ok()) {
      return Error(status.code(), status.message(),
                   "; the append is stored whole or not at all, and repeating "
                   "it with the request id ",
                   options.request_id, " is safe");
    }
    CROUPIER_RETURN_IF_ERROR(status);
  }
}

absl::StatusOr<v1::AppendReceipt> Appender::Try(const Writer& write) {
  v1::AppendRequest request;
  v1::AppendRequest::Begin& begin = *request.mutable_begin();
  begin.set_dataset(options_.dataset);
  *begin.mutable_schema() = options_.schema;
  *begin.mutable_partition_rule() = options_.partition_rule;
  begin.set_request_id(options_.request_id);
  CROUPIER_ASSIGN_OR_RETURN(v1::AppendResponse response, Ask(request));
  if (response.has_receipt()) return response.receipt();

  accepted_ = true;
  if (!response.takes_segment()) segments_ = nullptr;
  CROUPIER_RETURN_IF_ERROR(write(*this));
  request.mutable_commit();
  CROUPIER_ASSIGN_OR_RETURN(response, Ask(request));
  return response.receipt();
}

absl::Status Appender::Write(const v1::Samples& samples) {
  failure_.Update(CheckShape(options_.schema, samples));
  CROUPIER_RETURN_IF_ERROR(failure_);
  return ForEachMessage(options_.schema, samples,
                        std::bind_front(&Appender::SendSamples, this));
}

absl::Status Appender::AskForSegment() {
  v1::AppendRequest request;
  request.mutable_segment()->set_scope(
      std::exchange(segments_, nullptr)->scope());
  CROUPIER_ASSIGN_OR_RETURN(const v1::AppendResponse response, Ask(request));
  if (response.has_segment()) segment_ = MappedSegment::Reserve();
  if (!segment_) return absl::OkStatus();
  const absl::Status claimed =
      segment_->Claim(response.segment(), InterruptScope::Check);
  if (!claimed.ok()) segment_.reset();
  if (absl::IsCancelled(claimed)) failure_ = claimed;
  return failure_;
}

absl::Status Appender::SendSamples(v1::Samples samples) {
  int64_t bytes = 0;
  for (const v1::Column& column : samples.fields())
    bytes += std::ssize(column.values());
  sent_bytes_ += bytes;
  if (segments_ != nullptr && sent_bytes_ > kBytesBeforeSharing)
    CROUPIER_RETURN_IF_ERROR(AskForSegment());
  auto fill = [&](char* slot) {
    for (const v1::Column& column : samples.fields()) {
      for (const std::string_view chunk : column.values().Chunks())
        slot += chunk.copy(slot, chunk.size());
    }
  };
  v1::AppendRequest request;
  if (segment_ && bytes > 0 && !samples.more() && segment_->Lend(bytes, fill)) {
    for (v1::Column& column : *samples.mutable_fields()) {
      request.add_shared_bytes(std::ssize(column.values()));
      column.clear_values();
    }
  }
  *request.mutable_samples() = std::move(samples);
  return Send(request);
}

absl::Status Appender::NameLabels(std::span<const std::string> names) {
  v1::AppendRequest request;
  for (const std::string& name : names) {
    failure_.Update(CheckName("label name", name));
    request.mutable_label_names()->add_names(name);
    if (request.label_names().names_size() == kNamesInMessage ||
        &name == &names.back()) {
      CROUPIER_RETURN_IF_ERROR(Send(request));
      request.Clear();
    }
  }
  return failure_;
}

absl::Status Appender::Send(const v1::AppendRequest& request) {
  CROUPIER_RETURN_IF_ERROR(failure_);
  return call_->Write(request) ? absl::OkStatus() : Ended();
}

absl::StatusOr<v1::AppendResponse> Appender::Ask(
    const v1::AppendRequest& request) {
  CROUPIER_RETURN_IF_ERROR(Send(request));
  v1::AppendResponse response;
  if (!call_->Read(response)) return Ended();
  return response;
}

absl::Status Appender::Ended() {
  failure_ = call_->Finish();
  failure_.Update(absl::InternalError("the server ended the append early"));
  return failure_;
}

}  // namespace croupier
