#ifndef CROUPIER_CLIENT_CONNECTION_CHANNELS_H_
#define CROUPIER_CLIENT_CONNECTION_CHANNELS_H_

#include <memory>
#include <vector>

#include "absl/time/time.h"
#include "client/connection/call.h"

namespace grpc {
class Channel;
}

namespace croupier {

// A channel for each address that the user listed. Within each, gRPC's
// round_robin spreads the calls over what the name resolves to; gRPC has no
// target for a list of names. Not thread-safe.
class Channels {
 public:
  explicit Channels(std::vector<std::shared_ptr<grpc::Channel>> channels);

  // Until one of these has connected, a `guide` with channels to the same
  // addresses says which servers answer. It may be null.
  const std::shared_ptr<grpc::Channel>& Pick(Route route,
                                             const Channels* guide);

 private:
  bool AnyReady() const;

  const std::vector<std::shared_ptr<grpc::Channel>> channels_;
  size_t turn_;
  absl::Time hurried_;
};

}  // namespace croupier

#endif  // CROUPIER_CLIENT_CONNECTION_CHANNELS_H_
