#ifndef CROUPIER_CLIENT_CONNECTION_CALL_H_
#define CROUPIER_CLIENT_CONNECTION_CALL_H_

#include <optional>
#include <string_view>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "google/protobuf/message_lite.h"

namespace croupier {

// Which of several servers gets a call.
enum class Route : bool {
  kFirst,  // The first server that is up, which has the newest data.
  kAny,    // Each server in turn.
};

// This payload marks the error of a call that another server may be able to
// serve. It holds the address of the server that refused.
inline constexpr std::string_view kRefusedBy = "croupier/refused-by";
// This payload marks the error of a call for a trigger that has yet to fire.
inline constexpr std::string_view kWaiting = "croupier/waiting";
// This payload marks the error of a server that is there, but cannot serve the
// call for now.
inline constexpr std::string_view kBusy = "croupier/busy";

// A call in progress. It is cancelled if destroyed before Finish.
class Call {
 public:
  virtual ~Call() = default;

  // These return false once the call has ended, and Finish then says why.
  virtual bool Write(const google::protobuf::MessageLite& request) = 0;
  virtual bool Read(google::protobuf::MessageLite& response) = 0;
  // Starts a Read, unless an earlier poll has, and returns its result if that
  // is known. After nullopt, the next call must be a Read or a poll of the same
  // `response`, which must outlive this call.
  std::optional<bool> PollRead(google::protobuf::MessageLite& response) {
    return ReadWithin(response, absl::ZeroDuration());
  }
  // Like PollRead, but waits up to `limit` for the result.
  virtual std::optional<bool> ReadWithin(
      google::protobuf::MessageLite& response, absl::Duration limit) = 0;
  // Like WriteLast, but does not wait. The next call must be ReadWithin.
  virtual void StartWriteLast(const google::protobuf::MessageLite& request) = 0;
  // Writes a call's last request.
  virtual bool WriteLast(const google::protobuf::MessageLite& request) = 0;
  virtual absl::Status Finish() = 0;

  // Cancel is the only method that another thread may call.
  virtual void Cancel() = 0;
};

// Returns the error of a call that had to make way for a fork. It is no fault
// of the server's, and the same call may be made again in a moment.
inline absl::Status PausedForFork() {
  return absl::UnavailableError("the client has paused for a fork");
}

// Returns the error of a stream whose shared memory could not be had. It is no
// fault of the server's either, and the client goes on over gRPC if it recurs.
inline absl::Status HandoverFailed() {
  return absl::UnavailableError("shared memory could not be handed over");
}

}  // namespace croupier

#endif  // CROUPIER_CLIENT_CONNECTION_CALL_H_
