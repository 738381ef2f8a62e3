#ifndef CROUPIER_CLIENT_CONNECTION_CONNECTION_H_
#define CROUPIER_CLIENT_CONNECTION_CONNECTION_H_

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "client/connection/call.h"
#include "client/connection/channels.h"
#include "client/connection/peers.h"
#include "client/options.h"
#include "proto/croupier.pb.h"

namespace croupier {

// Thread-safe. It connects, and connects again, when a call needs it.
class Connection {
 public:
  explicit Connection(const ClientOptions& options);
  ~Connection();

  // `method` is as in "Stream" or "Selector/Trigger".
  std::unique_ptr<Call> Start(
      std::string_view method, Route route = Route::kFirst,
      absl::Duration timeout = absl::InfiniteDuration());
  // A Stream call, of a job that has so many of them.
  std::unique_ptr<Call> StartStream(Route route, int64_t streams);

  const std::string& server() const { return options_.server; }
  // Whether more than one address is listed.
  bool several() const { return addresses_.size() > 1; }
  // How many servers they stand for, or have: DNS may drop one that is down.
  int64_t CountServers() const;

  // How long to go on trying after a failure.
  absl::Duration patience() const;
  // What to check if a server is there, and yet the connection fails.
  std::string_view Advice() const;

 private:
  std::unique_ptr<Call> Start(int lookahead, std::string_view method,
                              Route route, absl::Duration timeout);
  absl::Status ReadCredentials();
  Channels::Set Connect(int lookahead) const;

  ClientOptions options_;
  // What is wrong with the options. Every call fails with it.
  absl::Status fault_;
  std::vector<std::string> addresses_;
  // What the files hold.
  std::string ca_;
  std::string certificates_;
  std::string key_;
  std::string token_;
  Peers answered_;
  Channels channels_{[this](int lookahead) { return Connect(lookahead); }};
};

}  // namespace croupier

#endif  // CROUPIER_CLIENT_CONNECTION_CONNECTION_H_
