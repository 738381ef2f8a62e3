#ifndef CROUPIER_SERVER_LISTEN_ADDRESS_H_
#define CROUPIER_SERVER_LISTEN_ADDRESS_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace croupier {

// HOST:PORT, [IPV6]:PORT or unix:PATH, resolved to one address.
class ListenAddress {
 public:
  static absl::StatusOr<ListenAddress> Parse(std::string_view text);

  // Returns whether only this machine can connect.
  bool local() const { return local_; }
  bool is_unix() const { return host_.empty(); }

  // Returns the address in the form that gRPC listens on.
  std::string Target() const { return WithPort(port_); }
  // Returns the address with the port that gRPC took, which differs from the
  // one asked for if that was 0.
  std::string WithPort(int port) const;

  // Fails with FAILED_PRECONDITION and the reason if the address cannot be
  // listened on. gRPC gives no reason, and would replace a Unix socket that is
  // in use.
  absl::Status CheckFree() const;

 private:
  // The host is empty for a Unix socket.
  std::string host_;
  int port_ = 0;
  std::string path_;
  bool local_ = true;
  // The bytes of the address as a struct sockaddr.
  std::string socket_address_;
};

}  // namespace croupier

#endif  // CROUPIER_SERVER_LISTEN_ADDRESS_H_
