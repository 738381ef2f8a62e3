#include "base/local_socket.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstddef>
#include <cstring>
#include <filesystem>

#include "base/fingerprint.h"
#include "base/limits.h"
#include "base/small_file.h"
#include "base/status.h"

namespace croupier {
namespace {

constexpr int kFlags = SOCK_NONBLOCK | SOCK_CLOEXEC;

// Makes a socket, and calls `use`, which is bind or connect, with the name.
absl::StatusOr<Descriptor> OpenSocket(std::string_view name,
                                      int (*use)(int, const sockaddr*,
                                                 socklen_t)) {
  sockaddr_un address = {.sun_family = AF_UNIX};
  // A leading zero byte makes the name abstract.
  const size_t size =
      name.copy(address.sun_path + 1, sizeof(address.sun_path) - 1);
  Descriptor made(socket(AF_UNIX, SOCK_SEQPACKET | kFlags, 0));
  if (!made || use(made.get(), reinterpret_cast<sockaddr*>(&address),
                   offsetof(sockaddr_un, sun_path) + 1 + size) != 0)
    return absl::ErrnoToStatus(errno, "cannot open a local socket");
  return made;
}

// The part of a message that carries one descriptor.
struct alignas(cmsghdr) Control {
  void AttachTo(msghdr& message) {
    message.msg_control = bytes.data();
    message.msg_controllen = CMSG_LEN(sizeof(int));
  }

  std::array<char, CMSG_SPACE(sizeof(int))> bytes = {};
};

}  // namespace

std::string LocalSocketScope() {
  std::error_code ignored;
  return std::string(
      Fingerprint::Of(ReadSmallFile("/proc/sys/kernel/random/boot_id", "", kKiB)
                          .value_or(""))
          .Then(std::filesystem::read_symlink("/proc/self/ns/net", ignored)
                    .native())
          .bytes());
}

absl::StatusOr<Descriptor> ListenLocally(std::string_view name) {
  CROUPIER_ASSIGN_OR_RETURN(Descriptor listener, OpenSocket(name, bind));
  // The kernel lowers the backlog to the most that it allows.
  if (listen(listener.get(), INT_MAX) != 0)
    return absl::ErrnoToStatus(errno, "cannot listen on a local socket");
  return listener;
}

absl::StatusOr<Descriptor> ConnectLocally(std::string_view name) {
  return OpenSocket(name, connect);
}

Descriptor AcceptLocally(const Descriptor& listener) {
  return Descriptor(accept4(listener.get(), nullptr, nullptr, kFlags));
}

absl::Status SendPacket(const Descriptor& socket, std::string_view bytes,
                        const Descriptor& file) {
  iovec data = {const_cast<char*>(bytes.data()), bytes.size()};
  msghdr message = {.msg_iov = &data, .msg_iovlen = 1};
  Control control;
  if (file) {
    control.AttachTo(message);
    cmsghdr* header = CMSG_FIRSTHDR(&message);
    header->cmsg_len = message.msg_controllen;
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    const int number = file.get();
    std::memcpy(CMSG_DATA(header), &number, sizeof(number));
  }
  if (sendmsg(socket.get(), &message, MSG_NOSIGNAL) < 0)
    return absl::ErrnoToStatus(errno, "cannot write to a local socket");
  return absl::OkStatus();
}

absl::StatusOr<std::optional<std::string>> ReceivePacket(
    const Descriptor& socket, Descriptor* file) {
  std::array<char, 64> bytes;
  iovec data = {bytes.data(), bytes.size()};
  msghdr message = {.msg_iov = &data, .msg_iovlen = 1};
  Control control;
  if (file != nullptr) control.AttachTo(message);
  auto receive = [&] {
    return recvmsg(socket.get(), &message, MSG_CMSG_CLOEXEC);
  };
  ssize_t size = receive();
  // A reset is reported once, ahead of the messages that came before it.
  if (size < 0 && errno == ECONNRESET) size = receive();
  if (size < 0 && errno == EAGAIN) return std::nullopt;
  if (size <= 0) return absl::UnavailableError("a local socket has closed");
  const cmsghdr* header = CMSG_FIRSTHDR(&message);
  if (file != nullptr && header != nullptr && header->cmsg_type == SCM_RIGHTS) {
    int number = -1;
    std::memcpy(&number, CMSG_DATA(header), sizeof(number));
    *file = Descriptor(number);
  }
  return std::string(bytes.data(), size);
}

}  // namespace croupier
