// The client's only contact with gRPC.

#ifndef CROUPIER_CLIENT_CONNECTION_H_
#define CROUPIER_CLIENT_CONNECTION_H_

#include <atomic>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "client/options.h"
#include "proto/croupier.pb.h"

namespace grpc {
class Channel;
}

namespace croupier {

// A call in progress. It is cancelled if destroyed before Finish.
class Call {
 public:
  virtual ~Call() = default;

  // These return false once the call has ended, and Finish then says why.
  virtual bool Write(const google::protobuf::MessageLite& request) = 0;
  virtual bool Read(google::protobuf::MessageLite& response) = 0;
  // Writes a call's last request.
  virtual bool WriteLast(const google::protobuf::MessageLite& request) = 0;
  virtual absl::Status Finish() = 0;

  // The only method that another thread may call.
  virtual void Cancel() = 0;
};

// Thread-safe. It connects, and connects again, when a call needs it.
class Connection {
 public:
  explicit Connection(const ClientOptions& options);

  // `method` is one of croupier.v1.Croupier, as in "Stream".
  std::unique_ptr<Call> Start(std::string_view method);

  const std::string& server() const { return options_.server; }

  // How long to go on trying after a failure.
  absl::Duration patience() const;

 private:
  ClientOptions options_;
  std::shared_ptr<grpc::Channel> channel_;
  std::atomic<bool> answered_ = false;
};

}  // namespace croupier

#endif  // CROUPIER_CLIENT_CONNECTION_H_
