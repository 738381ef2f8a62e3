#ifndef CROUPIER_CLIENT_CONNECTION_ADDRESSES_H_
#define CROUPIER_CLIENT_CONNECTION_ADDRESSES_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace croupier {

// Splits the list in ClientOptions::server into gRPC targets.
absl::StatusOr<std::vector<std::string>> SplitAddresses(std::string_view list);

// Returns whether data sent to the address stays on this machine.
bool IsLocal(std::string_view address);

// Returns how many servers the address stands for, which is at least one. It
// may ask DNS.
int64_t CountServers(std::string_view address);

}  // namespace croupier

#endif  // CROUPIER_CLIENT_CONNECTION_ADDRESSES_H_
