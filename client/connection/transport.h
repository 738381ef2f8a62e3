#ifndef CROUPIER_CLIENT_CONNECTION_TRANSPORT_H_
#define CROUPIER_CLIENT_CONNECTION_TRANSPORT_H_

#include <atomic>
#include <memory>
#include <string_view>

#include "absl/base/thread_annotations.h"
#include "absl/container/flat_hash_set.h"
#include "absl/synchronization/mutex.h"
#include "client/connection/channels.h"
#include "client/connection/client_secrets.h"
#include "client/connection/grpc_call.h"

namespace croupier {

// Knows every channel and call of the process, so that they can be closed
// before a fork (see fork.h). Thread-safe.
class Transport {
 public:
  static Transport& Get();

  // Starts a call on one of `channels`, which must be given to Disconnect
  // before it is destroyed. The call has the present token of `secrets`.
  std::unique_ptr<Call> Start(Channels& channels, ClientSecrets& secrets,
                              int lookahead, CallSpec spec, Peers& answered);
  void Disconnect(Channels& channels);

 private:
  friend void BeforeFork();
  friend void AfterForkInParent();
  friend void AfterForkInChild();
  class TrackedCall;

  explicit Transport(bool usable) : usable_(usable) {}

  void Pause();
  void Resume();

  // This is false in a child that has inherited a running gRPC.
  const bool usable_;
  // Whether gRPC may be running. A child reads it without the lock.
  std::atomic<bool> running_ = false;

  absl::Mutex mutex_;
  // By when gRPC has let go of the channels that have been closed.
  absl::Time released_ ABSL_GUARDED_BY(mutex_);
  int pauses_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::flat_hash_set<Channels*> channels_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_set<TrackedCall*> calls_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace croupier

#endif  // CROUPIER_CLIENT_CONNECTION_TRANSPORT_H_
