#ifndef CROUPIER_CLIENT_CONNECTION_GRPC_CALL_H_
#define CROUPIER_CLIENT_CONNECTION_GRPC_CALL_H_

#include <memory>
#include <string_view>

#include "absl/base/thread_annotations.h"
#include "absl/functional/function_ref.h"
#include "absl/synchronization/mutex.h"
#include "client/connection/addresses.h"
#include "client/connection/call.h"
#include "client/connection/peers.h"

namespace grpc {
class Channel;
}

namespace croupier {

struct CallSpec {
  // The method is a name such as "Stream" or, for another service,
  // "Selector/Trigger".
  std::string_view method;
  Route route = Route::kFirst;
  absl::Duration timeout = absl::InfiniteDuration();
  // The bearer token, which is empty if there is none.
  std::string_view token;
  // If this is set, the call goes to this member of a pool, whatever its route.
  const Endpoint* member = nullptr;
};

// On the wire every kind of call is a stream each way, so one class serves all,
// and the rest of the client compiles without gRPC's templates. Its waits heed
// the thread's InterruptScope.
class GrpcCall : public Call {
 public:
  // The server's address is added to `answered` when its first message or its
  // error arrives.
  GrpcCall(const std::shared_ptr<grpc::Channel>& channel, const CallSpec& spec,
           Peers& answered);
  // A call that has already failed.
  explicit GrpcCall(absl::Status failure);
  ~GrpcCall() override;

  bool Write(const google::protobuf::MessageLite& request) override;
  bool Read(google::protobuf::MessageLite& response) override;
  std::optional<bool> ReadWithin(google::protobuf::MessageLite& response,
                                 absl::Duration limit) override;
  void StartWriteLast(const google::protobuf::MessageLite& request) override;
  bool WriteLast(const google::protobuf::MessageLite& request) override;
  absl::Status Finish() override;
  void Cancel() override;

  // Lets go of every gRPC object, and ends the call with `failure` unless it
  // has ended. Thread-safe.
  void Drop(const absl::Status& failure);

 private:
  struct Wire;

  // Starts an operation, and waits for it.
  bool Do(absl::FunctionRef<void(Wire&)> start);

  void NoteAnswer();

  // This is null once the server has been added to it.
  Peers* answered_ = nullptr;

  // A waiting thread holds `mutex_`, so Cancel has a lock of its own. Changing
  // `wire_` takes both.
  absl::Mutex mutex_;
  absl::Mutex cancel_mutex_ ABSL_ACQUIRED_AFTER(mutex_);
  std::unique_ptr<Wire> wire_;
  absl::Status outcome_ ABSL_GUARDED_BY(cancel_mutex_);
};

}  // namespace croupier

#endif  // CROUPIER_CLIENT_CONNECTION_GRPC_CALL_H_
