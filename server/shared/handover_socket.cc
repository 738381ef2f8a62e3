#include "server/shared/handover_socket.h"

#include <poll.h>
#include <sys/eventfd.h>

#include <cerrno>
#include <optional>
#include <utility>
#include <vector>

#include "absl/time/clock.h"
#include "base/local_socket.h"
#include "base/random_id.h"
#include "base/status.h"

namespace croupier {

absl::StatusOr<std::unique_ptr<HandoverSocket>> HandoverSocket::Open(
    int64_t most_waiting, Claim claim) {
  std::unique_ptr<HandoverSocket> made(new HandoverSocket);
  made->name_ = "croupier-" + RandomId();
  CROUPIER_ASSIGN_OR_RETURN(made->listener_, ListenLocally(made->name_));
  made->stop_ = Descriptor(eventfd(0, EFD_CLOEXEC));
  if (!made->stop_) return absl::ErrnoToStatus(errno, "cannot make an eventfd");
  made->thread_ = std::jthread(&HandoverSocket::Serve, made.get(), most_waiting,
                               std::move(claim));
  return made;
}

HandoverSocket::~HandoverSocket() {
  if (stop_) eventfd_write(stop_.get(), 1);
}

void HandoverSocket::Serve(int64_t most_waiting, const Claim& claim) const {
  constexpr absl::Duration kPause = absl::Milliseconds(20);
  std::vector<Descriptor> waiting;
  while (true) {
    std::vector<pollfd> watched = {{stop_.get(), POLLIN},
                                   {listener_.get(), POLLIN}};
    for (const Descriptor& socket : waiting)
      watched.push_back({socket.get(), POLLIN});
    // Both this call and the next fail while the process has no descriptor
    // left.
    if (poll(watched.data(), watched.size(), -1) < 0) absl::SleepFor(kPause);
    if (watched[0].revents != 0) return;
    if (watched[1].revents != 0 &&
        !waiting.emplace_back(AcceptLocally(listener_)))
      absl::SleepFor(kPause);
    for (Descriptor& socket : waiting) {
      const std::optional<std::string> ticket =
          ReceivePacket(socket).value_or("");
      if (!ticket) continue;
      claim(*ticket, socket);
      socket = Descriptor();
    }
    std::erase_if(waiting, [](const Descriptor& socket) { return !socket; });
    if (std::ssize(waiting) > most_waiting) waiting.erase(waiting.begin());
  }
}

}  // namespace croupier
