#include "server/listen_address.h"

#include <netdb.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <filesystem>
#include <system_error>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "base/bytes.h"
#include "base/status.h"
#include "base/text.h"

namespace croupier {

absl::StatusOr<ListenAddress> ListenAddress::Parse(std::string_view text) {
  const std::string context = "cannot listen on " + Quote(text);
  ListenAddress address;
  if (absl::ConsumePrefix(&text, "unix://") ||
      absl::ConsumePrefix(&text, "unix:")) {
    sockaddr_un un = {.sun_family = AF_UNIX};
    if (text.empty() || text.size() >= sizeof(un.sun_path)) {
      return Invalid(context, ": a socket's path has 1 to ",
                     sizeof(un.sun_path) - 1, " bytes");
    }
    text.copy(un.sun_path, text.size());
    address.path_ = text;
    AppendValue(un, address.socket_address_);
    return address;
  }

  const size_t colon = text.rfind(':');
  if (colon == std::string_view::npos || colon == 0 ||
      !absl::SimpleAtoi(text.substr(colon + 1), &address.port_) ||
      address.port_ < 0 || address.port_ > 65535) {
    return Invalid(context, ": give HOST:PORT or unix:PATH");
  }
  const std::string host(
      absl::StripSuffix(absl::StripPrefix(text.substr(0, colon), "["), "]"));
  const addrinfo hints = {
      .ai_family = host.find(':') == std::string::npos ? AF_INET : AF_INET6,
      .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  int error = getaddrinfo(host.c_str(), absl::StrCat(address.port_).c_str(),
                          &hints, &found);
  if (error != 0) return Invalid(context, ": ", gai_strerror(error));
  const absl::Cleanup free_found = [found] { freeaddrinfo(found); };
  std::array<char, NI_MAXHOST> numeric = {};
  error = getnameinfo(found->ai_addr, found->ai_addrlen, numeric.data(),
                      numeric.size(), nullptr, 0, NI_NUMERICHOST);
  if (error != 0) return Invalid(context, ": ", gai_strerror(error));
  address.host_ = hints.ai_family == AF_INET
                      ? numeric.data()
                      : absl::StrCat("[", numeric.data(), "]");
  address.local_ =
      address.host_.starts_with("127.") || address.host_ == "[::1]";
  address.socket_address_.assign(reinterpret_cast<const char*>(found->ai_addr),
                                 found->ai_addrlen);
  return address;
}

std::string ListenAddress::WithPort(int port) const {
  return host_.empty() ? "unix:" + path_ : absl::StrCat(host_, ":", port);
}

absl::Status ListenAddress::CheckFree() const {
  const auto* address =
      reinterpret_cast<const sockaddr*>(socket_address_.data());
  const socklen_t size = socket_address_.size();
  auto failure = [this](int error) {
    return Conflict("cannot listen on ", Target(), ": ",
                    std::generic_category().message(error));
  };
  const int probe = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (probe < 0) return failure(errno);
  const absl::Cleanup close_probe = [probe] { close(probe); };

  std::error_code ignored;
  if (!path_.empty() && std::filesystem::is_socket(path_, ignored)) {
    // A socket that nobody answers was left by a server that was killed.
    const bool stale =
        connect(probe, address, size) != 0 && errno == ECONNREFUSED;
    return stale ? absl::OkStatus() : failure(EADDRINUSE);
  }
  const int on = 1;
  setsockopt(probe, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
  if (bind(probe, address, size) != 0) return failure(errno);
  if (!path_.empty()) unlink(path_.c_str());
  return absl::OkStatus();
}

}  // namespace croupier
