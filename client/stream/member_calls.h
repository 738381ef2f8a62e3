// The calls that a pool's stream makes to one server. None of them needs a
// thread, or waits for longer than its caller says.

#ifndef CROUPIER_CLIENT_STREAM_MEMBER_CALLS_H_
#define CROUPIER_CLIENT_STREAM_MEMBER_CALLS_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "client/connection/connection.h"
#include "proto/croupier.pb.h"
#include "samples/shares.h"

namespace croupier {

// Asks a server for its statistics.
class Ping {
 public:
  Ping(Connection& connection, const Endpoint& server, int64_t streams);

  // Returns whether the outcome is known.
  bool Poll(absl::Duration wait = absl::ZeroDuration());
  const absl::Status& status() const { return status_; }
  const v1::Stats& stats() const { return stats_; }

 private:
  // A read into this message may be in flight until `call_` is destroyed.
  v1::Stats stats_;
  absl::Status status_;
  std::unique_ptr<Call> call_;
};

// One server's answer to a pool's Stream request: a header, and then its shares
// of the batches. Only Cancel is thread-safe.
class MemberStream {
 public:
  MemberStream(Connection& connection, Roster::Server server,
               const v1::StreamRequest& request, int64_t streams);

  const Roster::Server& server() const { return server_; }
  // Returns the cursor of the request.
  const std::string& cursor() const { return cursor_; }

  // These wait up to `wait` for each frame, and return whether the header, or
  // else a share with batches left, has come. Every error is final.
  absl::StatusOr<bool> PollHeader(absl::Duration wait);
  absl::StatusOr<bool> PollShare(absl::Duration wait);

  const v1::StreamHeader& header() const { return header_; }
  BatchShare& share() { return *share_; }
  // Returns the frame that completed the share, without its samples.
  const v1::StreamResponse& frame() const { return frame_; }
  // Returns the step of the first batch that the share has left.
  int64_t step() const {
    return frame_.step() +
           (frame_.batches() - share_->batches_left()) * workers_;
  }

  void Cancel() { call_->Cancel(); }

 private:
  absl::StatusOr<bool> PollFrame(absl::Duration wait);

  const Roster::Server server_;
  const std::string cursor_;
  const int64_t workers_;
  bool opened_ = false;
  v1::StreamHeader header_;
  // These two hold what has come of the next share.
  v1::Samples samples_;
  std::vector<uint32_t> indices_;
  std::unique_ptr<BatchShare> share_;
  // A read into this message may be in flight until `call_` is destroyed.
  v1::StreamResponse frame_;
  const std::unique_ptr<Call> call_;
};

}  // namespace croupier

#endif  // CROUPIER_CLIENT_STREAM_MEMBER_CALLS_H_
