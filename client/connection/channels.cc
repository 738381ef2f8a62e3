#include "client/connection/channels.h"

#include <grpcpp/channel.h>

#include <algorithm>
#include <random>
#include <utility>

#include "absl/time/clock.h"

namespace croupier {
namespace {

bool IsReady(const std::shared_ptr<grpc::Channel>& channel) {
  return channel->GetState(/*try_to_connect=*/false) == GRPC_CHANNEL_READY;
}

}  // namespace

// Processes start at different turns, or each one's first stream would go to
// the same server.
Channels::Channels(std::vector<std::shared_ptr<grpc::Channel>> channels)
    : channels_(std::move(channels)),
      turn_(std::random_device()()),
      hurried_(absl::Now()) {}

bool Channels::AnyReady() const {
  return std::ranges::any_of(channels_, IsReady);
}

const std::shared_ptr<grpc::Channel>& Channels::Pick(Route route,
                                                     const Channels* guide) {
  if (guide == nullptr || AnyReady()) guide = this;
  const bool hurry = absl::Now() - hurried_ > absl::Seconds(1);
  if (hurry) hurried_ = absl::Now();
  // 0 is the best. A server that is still connecting may be cut off, so a call
  // that any can serve does not wait for it.
  std::vector<int> merits;
  merits.reserve(channels_.size());
  for (const auto& channel : channels_) {
    const bool down = channel->GetState(/*try_to_connect=*/true) ==
                      GRPC_CHANNEL_TRANSIENT_FAILURE;
    const bool ready = IsReady(guide->channels_[merits.size()]);
    merits.push_back(down ? 2 : route == Route::kAny && !ready);
    // A container's name is gone while it restarts, and gRPC would wait up to
    // two minutes to look it up again.
    if (down && hurry)
      grpc::experimental::ChannelResetConnectionBackoff(channel.get());
  }
  const auto best = std::ranges::min_element(merits);
  if (route == Route::kFirst) return channels_[best - merits.begin()];
  do {
    turn_ = (turn_ + 1) % channels_.size();
  } while (merits[turn_] != *best);
  return channels_[turn_];
}

}  // namespace croupier
