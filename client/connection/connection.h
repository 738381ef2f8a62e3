#ifndef CROUPIER_CLIENT_CONNECTION_CONNECTION_H_
#define CROUPIER_CLIENT_CONNECTION_CONNECTION_H_

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "client/connection/call.h"
#include "client/connection/channels.h"
#include "client/connection/client_secrets.h"
#include "client/connection/local_server.h"
#include "client/connection/peers.h"
#include "client/connection/roster.h"
#include "client/connection/segment_pool.h"
#include "client/options.h"
#include "proto/croupier.pb.h"

namespace croupier {

struct CallSpec;

// A client's connection to its servers. It connects, and connects again, when a
// call needs it. Thread-safe.
class Connection {
 public:
  explicit Connection(const ClientOptions& options);
  ~Connection();

  // Starts a call. `method` is a name such as "Stream" or "Selector/Trigger".
  std::unique_ptr<Call> Start(
      std::string_view method, Route route = Route::kFirst,
      absl::Duration timeout = absl::InfiniteDuration());
  // Starts a Stream call for a job that has `streams` of them in all.
  std::unique_ptr<Call> StartStream(Route route, int64_t streams);

  // Starts a call to one member of the pool, for such a job.
  std::unique_ptr<Call> StartAt(const Endpoint& member, std::string_view method,
                                int64_t streams);

  // Returns the pool's servers, or null if the streams use no pool.
  Roster* roster() { return roster_.get(); }

  // Returns the segments for this connection's streams, or null if shared
  // memory is turned off.
  SegmentPool* segments() { return segments_.get(); }

  const std::string& server() const { return options_.server; }
  // Returns whether the server is `local`, which other hosts do not share.
  bool local() const { return options_.server == kLocalAddress; }

  // Returns whether more than one address is listed.
  bool several() const { return addresses_.size() > 1; }
  // Returns how many servers the addresses stand for, or how many have ever
  // answered if that is more. DNS may drop a server that is down.
  int64_t CountServers() const;

  // Returns how long to go on trying after a failure.
  absl::Duration patience() const;
  // Returns the end of an error message, which says what to check if a server
  // is there and yet the connection fails.
  std::string_view Advice() const;

 private:
  std::unique_ptr<Call> Start(int lookahead, const CallSpec& spec);
  absl::Status FindServers();
  absl::Status ReadCredentials();
  absl::Status ChooseTransport();
  absl::Status ChoosePool();
  Channels::Set Connect(int lookahead) const;
  std::shared_ptr<grpc::Channel> Connect(const Endpoint& server,
                                         int lookahead) const;

  ClientOptions options_;
  // If the options are wrong, this says how, and every call fails with it.
  absl::Status fault_;
  std::vector<std::string> addresses_;
  std::unique_ptr<LocalServer> local_;
  ClientSecrets secrets_;
  Peers answered_;
  std::unique_ptr<SegmentPool> segments_;
  std::unique_ptr<Roster> roster_;
  Channels channels_{[this](int lookahead) { return Connect(lookahead); },
                     [this](const Endpoint& member, int lookahead) {
                       return Connect(member, lookahead);
                     }};
};

}  // namespace croupier

#endif  // CROUPIER_CLIENT_CONNECTION_CONNECTION_H_
