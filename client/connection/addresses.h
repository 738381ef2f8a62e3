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

// One of the servers that a listed address stands for.
struct Endpoint {
  // A gRPC target that needs no lookup.
  std::string address;
  // The name that led here, which the server's certificate must have. It is
  // empty if the address was listed as it is.
  std::string name;
};

// Returns whether the address has a name that DNS must look up.
bool IsName(std::string_view address);

// Returns the servers that the address stands for. It may ask DNS.
std::vector<Endpoint> Resolve(std::string_view address);

// Has a test's function give the IP addresses of each name, in place of DNS.
// Null undoes that.
using NameLookup = std::vector<std::string> (*)(const std::string& name);
void ReplaceDns(NameLookup lookup);

// Returns how many servers one address has been resolved to, but at least one.
int64_t CountServers(const std::vector<Endpoint>& resolved);

// Returns how many servers the address stands for, which is at least one. It
// may ask DNS.
int64_t CountServers(std::string_view address);

}  // namespace croupier

#endif  // CROUPIER_CLIENT_CONNECTION_ADDRESSES_H_
