#ifndef CROUPIER_CLIENT_CONNECTION_ADDRESSES_H_
#define CROUPIER_CLIENT_CONNECTION_ADDRESSES_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace croupier {

// The targets in ClientOptions::server.
absl::StatusOr<std::vector<std::string>> SplitAddresses(std::string_view list);

// Whether what is sent there stays on this machine.
bool IsLocal(std::string_view address);

// How many servers the address stands for; at least one. It may ask DNS.
int64_t CountServers(std::string_view address);

}  // namespace croupier

#endif  // CROUPIER_CLIENT_CONNECTION_ADDRESSES_H_
