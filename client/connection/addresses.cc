#include "client/connection/addresses.h"

#include <arpa/inet.h>
#include <netdb.h>

#include <algorithm>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/status.h"
#include "base/text.h"

namespace croupier {
namespace {

bool IsUnix(std::string_view address) {
  return address.starts_with("unix:") || address.starts_with("unix-abstract:");
}

bool IsGrpcList(std::string_view address) {
  return address.starts_with("ipv4:") || address.starts_with("ipv6:");
}

std::string HostOf(std::string_view address) {
  address = absl::StripPrefix(address, "dns:///");
  address = address.substr(0, address.rfind(':'));
  return std::string(absl::StripSuffix(absl::StripPrefix(address, "["), "]"));
}

}  // namespace

absl::StatusOr<std::vector<std::string>> SplitAddresses(std::string_view list) {
  std::vector<std::string> addresses;
  for (std::string_view part : absl::StrSplit(list, ',')) {
    // A path may have commas, and so do gRPC's own lists.
    if (!addresses.empty() &&
        (IsGrpcList(list) ||
         (IsUnix(addresses.back()) && !absl::StrContains(part, ':')))) {
      absl::StrAppend(&addresses.back(), ",", part);
      continue;
    }
    part = absl::StripAsciiWhitespace(part);
    if (part.empty())
      return Invalid("an address in ", Quote(list), " is empty");
    if (part.starts_with("http://") || part.starts_with("https://")) {
      return Invalid(Quote(part),
                     " is a URL: give HOST:PORT, and for TLS --tls-ca");
    }
    if (std::ranges::count(addresses, part) == 0) addresses.emplace_back(part);
  }
  return addresses;
}

bool IsLocal(std::string_view address) {
  const std::string host = HostOf(address);
  in_addr ip = {};
  return IsUnix(address) || host == "localhost" || host == "::1" ||
         (host.starts_with("127.") &&
          inet_pton(AF_INET, host.c_str(), &ip) == 1);
}

int64_t CountServers(std::string_view address) {
  if (IsUnix(address)) return 1;
  if (IsGrpcList(address)) return std::ranges::count(address, ',') + 1;
  const addrinfo hints = {.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(HostOf(address).c_str(), nullptr, &hints, &found) != 0)
    return 1;
  // One server may have an address of each family.
  std::set<std::string> v4;
  std::set<std::string> v6;
  for (const addrinfo* at = found; at != nullptr; at = at->ai_next) {
    (at->ai_family == AF_INET ? v4 : v6)
        .emplace(reinterpret_cast<const char*>(at->ai_addr), at->ai_addrlen);
  }
  freeaddrinfo(found);
  return std::max(std::ssize(v4), std::ssize(v6));
}

}  // namespace croupier
