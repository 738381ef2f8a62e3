#ifndef CROUPIER_CLIENT_CONNECTION_CHANNELS_H_
#define CROUPIER_CLIENT_CONNECTION_CHANNELS_H_

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/time/time.h"
#include "client/connection/addresses.h"
#include "client/connection/call.h"

namespace grpc {
class Channel;
}

namespace croupier {

// The most time that one attempt to connect may take.
inline constexpr int kLongestAttemptMs = 20'000;

// All the gRPC channels of one connection. Not thread-safe: the Transport's
// lock guards it.
//
// There is a channel for each address that the user listed. Within each, gRPC's
// round_robin spreads the calls over what the name resolves to; gRPC has no
// target for a list of names. How much gRPC may buffer of a call is a setting
// of its channel, so there is a set of channels for each such "lookahead".
class Channels {
 public:
  // Ordinary calls have this lookahead, and the streams of large jobs less.
  static constexpr int kFullLookahead = 8 << 20;

  using Set = std::vector<std::shared_ptr<grpc::Channel>>;
  // Returns a new channel for each address, in the user's order.
  using Connect = std::function<Set(int lookahead)>;

  // Returns a new channel to one member of a pool.
  using ConnectMember = std::function<std::shared_ptr<grpc::Channel>(
      const Endpoint& member, int lookahead)>;

  Channels(Connect connect, ConnectMember connect_member)
      : connect_(std::move(connect)),
        connect_member_(std::move(connect_member)) {}

  // Returns the channel to one member of a pool, and makes it on first use.
  const std::shared_ptr<grpc::Channel>& To(const Endpoint& member,
                                           int lookahead);

  // Returns the channel for a call, and makes its set on first use.
  const std::shared_ptr<grpc::Channel>& Pick(int lookahead, Route route);

  // Drops every channel. The next Pick makes new ones.
  // Returns the time by which gRPC has let go of the channels. It does not
  // cancel an attempt to connect that waits for a silent server.
  absl::Time Close();

  // Forgets every channel without a call into gRPC, which a child of a fork
  // must not make.
  void Abandon();

 private:
  struct OpenSet {
    Set channels;
    // The index of the channel that took the last call with Route::kAny.
    size_t turn;
    // When gRPC was last told to reconnect at once.
    absl::Time hurried;
  };

  struct MemberChannel {
    std::shared_ptr<grpc::Channel> channel;
    absl::Time used;
  };

  const Connect connect_;
  const ConnectMember connect_member_;
  std::map<int, OpenSet> sets_;
  // The key has the address and the lookahead.
  std::map<std::pair<std::string, int>, MemberChannel> members_;
};

}  // namespace croupier

#endif  // CROUPIER_CLIENT_CONNECTION_CHANNELS_H_
