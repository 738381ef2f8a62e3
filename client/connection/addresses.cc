#include "client/connection/addresses.h"

#include <arpa/inet.h>
#include <netdb.h>

#include <algorithm>
#include <array>
#include <atomic>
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

std::vector<std::string> AskDns(const std::string& name) {
  const addrinfo hints = {.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(name.c_str(), nullptr, &hints, &found) != 0) return {};
  std::set<std::string> ips;
  for (const addrinfo* at = found; at != nullptr; at = at->ai_next) {
    std::array<char, NI_MAXHOST> ip = {};
    if (getnameinfo(at->ai_addr, at->ai_addrlen, ip.data(), ip.size(), nullptr,
                    0, NI_NUMERICHOST) == 0)
      ips.insert(ip.data());
  }
  freeaddrinfo(found);
  return {ips.begin(), ips.end()};
}

std::atomic<NameLookup> dns = AskDns;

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

bool IsName(std::string_view address) {
  const std::string host = HostOf(address);
  in6_addr ip = {};
  return !IsUnix(address) && !IsGrpcList(address) &&
         inet_pton(AF_INET, host.c_str(), &ip) != 1 &&
         inet_pton(AF_INET6, host.c_str(), &ip) != 1;
}

std::vector<Endpoint> Resolve(std::string_view address) {
  std::vector<Endpoint> servers;
  if (IsGrpcList(address)) {
    for (const std::string_view one :
         absl::StrSplit(address.substr(address.find(':') + 1), ','))
      servers.push_back({std::string(one)});
    return servers;
  }
  if (!IsName(address)) return {{std::string(address)}};
  const std::string name = HostOf(address);
  address = absl::StripPrefix(address, "dns:///");
  // gRPC gives the same port to a name that has none.
  const std::string_view port =
      address == name ? ":443" : address.substr(address.rfind(':'));
  for (const std::string& ip : dns.load()(name)) {
    servers.push_back({absl::StrContains(ip, ':')
                           ? absl::StrCat("[", ip, "]", port)
                           : absl::StrCat(ip, port),
                       name});
  }
  return servers;
}

void ReplaceDns(NameLookup lookup) {
  dns = lookup != nullptr ? lookup : AskDns;
}

int64_t CountServers(const std::vector<Endpoint>& resolved) {
  // One server may have an address of each family.
  const int64_t v6 = std::ranges::count_if(
      resolved,
      [](const Endpoint& server) { return server.address.starts_with('['); });
  return std::max({int64_t{1}, v6, std::ssize(resolved) - v6});
}

int64_t CountServers(std::string_view address) {
  return CountServers(Resolve(address));
}

}  // namespace croupier
