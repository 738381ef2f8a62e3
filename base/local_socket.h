// Unix sockets for short messages between the processes of one host. Their
// names are abstract, so they leave no file behind, and any local user may
// connect. No call waits.

#ifndef CROUPIER_BASE_LOCAL_SOCKET_H_
#define CROUPIER_BASE_LOCAL_SOCKET_H_

#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "base/descriptor.h"

namespace croupier {

// Returns a value that is the same for processes that can reach each other's
// local sockets: those of one running kernel and one network namespace.
std::string LocalSocketScope();

absl::StatusOr<Descriptor> ListenLocally(std::string_view name);
absl::StatusOr<Descriptor> ConnectLocally(std::string_view name);
// Returns an empty descriptor if no connection can be taken now.
Descriptor AcceptLocally(const Descriptor& listener);

// Sends a message that is not empty, with a copy of `file` if that is set.
absl::Status SendPacket(const Descriptor& socket, std::string_view bytes,
                        const Descriptor& file = Descriptor());

// Returns up to 64 bytes of the next message, or nullopt if none is waiting.
// Fails once the connection has ended. A descriptor that comes with the message
// is put in `file`, or dropped if `file` is null.
absl::StatusOr<std::optional<std::string>> ReceivePacket(
    const Descriptor& socket, Descriptor* file = nullptr);

}  // namespace croupier

#endif  // CROUPIER_BASE_LOCAL_SOCKET_H_
