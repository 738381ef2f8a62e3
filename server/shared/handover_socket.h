#ifndef CROUPIER_SERVER_SHARED_HANDOVER_SOCKET_H_
#define CROUPIER_SERVER_SHARED_HANDOVER_SOCKET_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <thread>

#include "absl/status/statusor.h"
#include "base/descriptor.h"

namespace croupier {

// The socket to which clients bring their tickets. Any local user can connect,
// and can make a read or a close slow by what they send. So the socket has a
// thread of its own, which holds no lock while it deals with strangers.
class HandoverSocket {
 public:
  // Gets a connection's first message. It may take the connection, which is
  // otherwise closed.
  using Claim =
      std::function<void(std::string_view ticket, Descriptor& socket)>;

  // Past `most_waiting` silent connections, the oldest is closed.
  static absl::StatusOr<std::unique_ptr<HandoverSocket>> Open(
      int64_t most_waiting, Claim claim);
  ~HandoverSocket();

  const std::string& name() const { return name_; }

 private:
  HandoverSocket() = default;

  void Serve(int64_t most_waiting, const Claim& claim) const;

  std::string name_;
  Descriptor listener_;
  Descriptor stop_;
  std::jthread thread_;
};

}  // namespace croupier

#endif  // CROUPIER_SERVER_SHARED_HANDOVER_SOCKET_H_
