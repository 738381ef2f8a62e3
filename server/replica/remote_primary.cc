#include "server/replica/remote_primary.h"

#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "base/status.h"
#include "client/connection/connection.h"

namespace croupier {
namespace {

constexpr absl::Duration kLongestCall = absl::Seconds(60);
// Pings find a primary that has frozen within three quarters of this time.
constexpr absl::Duration kLongestSilence = absl::Seconds(8);

// Any other error from the primary is about one of its files.
bool IsRefusal(const absl::Status& status) {
  return absl::IsFailedPrecondition(status) || absl::IsUnimplemented(status) ||
         absl::IsUnauthenticated(status) || absl::IsPermissionDenied(status);
}

// A client's messages name a client's flags.
absl::Status InOwnWords(const absl::Status& status, std::string_view advice) {
  return {status.code(),
          absl::StrReplaceAll(absl::StrCat(status.message(), advice),
                              {{"--tls-client-ca", "--tls-client-ca"},
                               {"--tls-", "--primary-tls-"},
                               {"--token-file", "--primary-token-file"}})};
}

}  // namespace

RemotePrimary::RemotePrimary(std::unique_ptr<Connection> connection)
    : connection_(std::move(connection)) {}

RemotePrimary::~RemotePrimary() = default;

absl::StatusOr<std::unique_ptr<RemotePrimary>> RemotePrimary::Make(
    const PrimaryOptions& options) {
  if (absl::StrContains(options.address, ',') ||
      options.address == kLocalAddress)
    return Invalid("--replica-of takes one HOST:PORT or unix:PATH");
  auto connection = std::make_unique<Connection>(
      ClientOptions{.server = options.address,
                    .retry_timeout = kLongestSilence,
                    .credentials = {.tls_ca = options.tls_ca,
                                    .tls_cert = options.tls_cert,
                                    .tls_key = options.tls_key,
                                    .tls_server_name = options.tls_server_name,
                                    .token_file = options.token_file},
                    .transport = TransportChoice::kGrpc,
                    .pool = false});
  // A connection with wrong options fails every call before it is sent. With
  // the right ones, a call that has no time gets no answer.
  const auto call =
      connection->Start("Replicas/ReadFile", Route::kFirst, -kLongestCall);
  call->WriteLast(v1::ReadFileRequest());
  if (const absl::Status status = call->Finish();
      !status.ok() && !absl::IsUnavailable(status) &&
      !absl::IsDeadlineExceeded(status))
    return Annotate(InOwnWords(status, ""), "--replica-of");
  return std::unique_ptr<RemotePrimary>(
      new RemotePrimary(std::move(connection)));
}

template <typename Response>
absl::StatusOr<Response> RemotePrimary::Ask(
    std::string_view method, const google::protobuf::MessageLite& request) {
  const auto call = connection_->Start(method, Route::kFirst, kLongestCall);
  {
    absl::MutexLock lock(mutex_);
    if (stopped_) return absl::CancelledError("the replica is stopping");
    call_ = call.get();
  }
  Response response;
  call->WriteLast(request);
  const bool answered = call->Read(response);
  absl::Status status = call->Finish();
  {
    absl::MutexLock lock(mutex_);
    call_ = nullptr;
  }
  if (status.ok() && !answered)
    status = absl::UnavailableError("the primary gave no answer");
  connected_ = !absl::IsUnavailable(status) && !IsRefusal(status);
  if (status.ok()) return response;
  if (absl::IsUnimplemented(status))
    return Conflict("upgrade the primary, whose release cannot be followed");
  return InOwnWords(status,
                    absl::IsUnavailable(status) ? connection_->Advice() : "");
}

absl::StatusOr<v1::FolderListing> RemotePrimary::List(
    const v1::ListFilesRequest& request) {
  return Ask<v1::FolderListing>("Replicas/ListFiles", request);
}

absl::StatusOr<v1::FilePiece> RemotePrimary::Read(
    const v1::ReadFileRequest& request) {
  return Ask<v1::FilePiece>("Replicas/ReadFile", request);
}

void RemotePrimary::Stop() {
  absl::MutexLock lock(mutex_);
  stopped_ = true;
  if (call_ != nullptr) call_->Cancel();
}

}  // namespace croupier
