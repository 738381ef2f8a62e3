#include "client/stream/member_calls.h"

#include <utility>

#include "base/limits.h"
#include "base/status.h"
#include "samples/pieces.h"

namespace croupier {

Ping::Ping(Connection& connection, const Endpoint& server, int64_t streams)
    : call_(connection.StartAt(server, "GetStats", streams)) {
  call_->StartWriteLast(v1::GetStatsRequest());
}

bool Ping::Poll(absl::Duration wait) {
  if (!call_) return true;
  const std::optional<bool> answered = call_->ReadWithin(stats_, wait);
  if (!answered) return false;
  if (!*answered) {
    status_ = call_->Finish();
    status_.Update(absl::DataLossError("the server gave no answer"));
  }
  call_.reset();
  return true;
}

MemberStream::MemberStream(Connection& connection, Roster::Server server,
                           const v1::StreamRequest& request, int64_t streams)
    : server_(std::move(server)),
      cursor_(request.cursor()),
      workers_(request.has_workers() ? request.workers() : 1),
      call_(connection.StartAt(server_.endpoint, "Stream", streams)) {
  call_->StartWriteLast(request);
}

absl::StatusOr<bool> MemberStream::PollFrame(absl::Duration wait) {
  const std::optional<bool> read = call_->ReadWithin(frame_, wait);
  if (read != false) return read.has_value();
  CROUPIER_RETURN_IF_ERROR(call_->Finish());
  return absl::DataLossError("the server ended the stream early");
}

absl::StatusOr<bool> MemberStream::PollHeader(absl::Duration wait) {
  if (opened_) return true;
  CROUPIER_ASSIGN_OR_RETURN(opened_, PollFrame(wait));
  if (opened_) header_ = std::move(*frame_.mutable_header());
  return opened_;
}

absl::StatusOr<bool> MemberStream::PollShare(absl::Duration wait) {
  if (share_ && share_->batches_left() > 0) return true;
  share_.reset();
  do {
    CROUPIER_ASSIGN_OR_RETURN(const bool read, PollFrame(wait));
    if (!read) return false;
    Join(std::move(*frame_.mutable_samples()), samples_);
    const auto& indices = frame_.share().indices();
    indices_.insert(indices_.end(), indices.begin(), indices.end());
  } while (samples_.more() && PayloadBytes(samples_) <= kMaxBatchBytes);
  CROUPIER_ASSIGN_OR_RETURN(
      share_, BatchShare::Make(header_.schema(), std::exchange(samples_, {}),
                               std::exchange(indices_, {}), frame_.batches(),
                               frame_.share().batch_samples()));
  return true;
}

}  // namespace croupier
