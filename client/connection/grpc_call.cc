#include "client/connection/grpc_call.h"

#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/impl/proto_utils.h>

#include <optional>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "base/grpc_status.h"
#include "client/interrupt.h"

namespace croupier {

using google::protobuf::MessageLite;

// The gRPC objects of a call, with at most one operation in flight.
struct GrpcCall::Wire {
  Wire(const std::shared_ptr<grpc::Channel>& channel, const CallSpec& spec)
      : path(
            absl::StrCat("/croupier.v1.",
                         absl::StrContains(spec.method, '/') ? "" : "Croupier/",
                         spec.method)) {
    if (!spec.token.empty())
      context.AddMetadata("authorization", absl::StrCat("Bearer ", spec.token));
    context.set_deadline(absl::ToChronoTime(absl::Now() + spec.timeout));
    // The headers leave with the first request, so StartCall needs no wait.
    context.set_initial_metadata_corked(true);
    stream = grpc::TemplatedGenericStub<MessageLite, MessageLite>(channel)
                 .PrepareCall(&context, path, &queue);
    stream->StartCall(this);
  }

  ~Wire() {
    if (busy || !finishing) context.TryCancel();
    if (busy) Wait(absl::InfiniteDuration());
    if (!finishing) {
      StartFinish();
      Wait(absl::InfiniteDuration());
    }
  }

  void StartFinish() {
    finishing = true;
    stream->Finish(&status, this);
  }

  bool FailedInServer() const {
    return context.GetServerTrailingMetadata().contains(kFromServer);
  }

  absl::Status Outcome() const {
    absl::Status outcome = FromGrpc(status);
    // gRPC gives these codes to a call that a proxy has reset or timed out.
    if (!FailedInServer() &&
        (absl::IsInternal(outcome) || absl::IsUnknown(outcome) ||
         absl::IsDeadlineExceeded(outcome)))
      return absl::UnavailableError(outcome.message());
    const auto& trailers = context.GetServerTrailingMetadata();
    if (trailers.contains(kTryElsewhere))
      outcome.SetPayload(kRefusedBy, absl::Cord(context.peer()));
    if (trailers.contains(kNotYet)) outcome.SetPayload(kWaiting, absl::Cord());
    if (trailers.contains(kTryAgain)) outcome.SetPayload(kBusy, absl::Cord());
    return outcome;
  }

  // Waits up to `limit`. Returns whether the operation succeeded, or nullopt if
  // it is still in flight.
  std::optional<bool> Wait(absl::Duration limit) {
    void* tag = nullptr;
    bool ok = false;
    busy =
        queue.AsyncNext(&tag, &ok, absl::ToChronoTime(absl::Now() + limit)) ==
        grpc::CompletionQueue::TIMEOUT;
    return busy ? std::nullopt : std::optional(ok);
  }

  const std::string path;
  grpc::CompletionQueue queue;
  grpc::ClientContext context;
  std::unique_ptr<grpc::ClientAsyncReaderWriter<MessageLite, MessageLite>>
      stream;
  grpc::Status status;
  bool busy = false;
  bool finishing = false;
  // Whether the operation in flight is that of StartWriteLast.
  bool writing = false;
};

GrpcCall::GrpcCall(const std::shared_ptr<grpc::Channel>& channel,
                   const CallSpec& spec, Peers& answered)
    : answered_(&answered), wire_(std::make_unique<Wire>(channel, spec)) {}

GrpcCall::GrpcCall(absl::Status failure) : outcome_(std::move(failure)) {}

GrpcCall::~GrpcCall() = default;

bool GrpcCall::Do(absl::FunctionRef<void(Wire&)> start) {
  while (true) {
    {
      absl::MutexLock lock(mutex_);
      if (!wire_) return false;
      if (!wire_->busy) start(*wire_);
      if (auto ok = wire_->Wait(InterruptScope::Slice())) return *ok;
    }
    if (const absl::Status stop = InterruptScope::Check(); !stop.ok()) {
      Drop(stop);
    }
  }
}

bool GrpcCall::Write(const MessageLite& request) {
  return Do([&](Wire& wire) { wire.stream->Write(request, &wire); });
}

bool GrpcCall::WriteLast(const MessageLite& request) {
  return Do([&](Wire& wire) { wire.stream->WriteLast(request, {}, &wire); });
}

bool GrpcCall::Read(MessageLite& response) {
  const bool ok = Do([&](Wire& wire) { wire.stream->Read(&response, &wire); });
  if (ok) NoteAnswer();
  return ok;
}

void GrpcCall::NoteAnswer() {
  if (answered_ == nullptr) return;
  absl::MutexLock lock(cancel_mutex_);
  if (wire_) std::exchange(answered_, nullptr)->Add(wire_->context.peer());
}

void GrpcCall::StartWriteLast(const MessageLite& request) {
  absl::MutexLock lock(mutex_);
  if (!wire_) return;
  wire_->stream->WriteLast(request, {}, wire_.get());
  wire_->busy = wire_->writing = true;
}

std::optional<bool> GrpcCall::ReadWithin(MessageLite& response,
                                         absl::Duration limit) {
  absl::MutexLock lock(mutex_);
  if (!wire_) return false;
  if (wire_->writing && !wire_->Wait(limit).has_value()) return std::nullopt;
  wire_->writing = false;
  if (!wire_->busy) wire_->stream->Read(&response, wire_.get());
  const std::optional<bool> ok = wire_->Wait(limit);
  if (ok == true) NoteAnswer();
  return ok;
}

absl::Status GrpcCall::Finish() {
  Do(&Wire::StartFinish);
  absl::MutexLock waiting(mutex_);
  absl::MutexLock lock(cancel_mutex_);
  if (wire_) outcome_.Update(wire_->Outcome());
  if (wire_ && answered_ != nullptr && wire_->FailedInServer())
    answered_->Add(wire_->context.peer());
  wire_.reset();
  return outcome_;
}

void GrpcCall::Cancel() {
  absl::MutexLock lock(cancel_mutex_);
  if (wire_) wire_->context.TryCancel();
}

void GrpcCall::Drop(const absl::Status& failure) {
  {
    absl::MutexLock lock(cancel_mutex_);
    if (!wire_) return;
    // The outcome is set first, since the call's own thread may see the
    // cancellation and finish.
    outcome_.Update(failure);
    wire_->context.TryCancel();
  }
  absl::MutexLock waiting(mutex_);
  absl::MutexLock lock(cancel_mutex_);
  wire_.reset();
}

}  // namespace croupier
