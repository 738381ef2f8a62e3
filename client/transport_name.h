#ifndef CROUPIER_CLIENT_TRANSPORT_NAME_H_
#define CROUPIER_CLIENT_TRANSPORT_NAME_H_

#include <optional>
#include <string>

#include "proto/croupier.pb.h"

namespace croupier {

// Returns what users are shown for a transport, or nullopt if it is unknown.
inline std::optional<std::string> TransportName(v1::StreamTransport transport) {
  if (transport == v1::TRANSPORT_GRPC) return "grpc";
  if (transport == v1::TRANSPORT_SHARED_MEMORY) return "shared_memory";
  return std::nullopt;
}

}  // namespace croupier

#endif  // CROUPIER_CLIENT_TRANSPORT_NAME_H_
