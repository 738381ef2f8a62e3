#include "client/connection/channels.h"

#include <grpcpp/channel.h>

#include <algorithm>
#include <random>

#include "absl/debugging/leak_check.h"
#include "absl/time/clock.h"

namespace croupier {
namespace {

bool IsReady(const std::shared_ptr<grpc::Channel>& channel) {
  return channel->GetState(/*try_to_connect=*/false) == GRPC_CHANNEL_READY;
}

}  // namespace

const std::shared_ptr<grpc::Channel>& Channels::Pick(int lookahead,
                                                     Route route) {
  // Each process starts at a random channel, or the first streams of all
  // processes would go to the same server.
  if (!sets_.contains(lookahead))
    sets_[lookahead] = {connect_(lookahead), std::random_device()(),
                        absl::Now()};
  auto& [channels, turn, hurried] = sets_[lookahead];
  // Until a channel of this set has connected, those of ordinary calls say
  // which servers answer.
  const auto ordinary = sets_.find(kFullLookahead);
  const Set& connected_channels =
      ordinary == sets_.end() || std::ranges::any_of(channels, IsReady)
          ? channels
          : ordinary->second.channels;
  const bool hurry = absl::Now() - hurried > absl::Seconds(1);
  if (hurry) hurried = absl::Now();
  // The lowest rating is the best. A server that is still connecting may be cut
  // off, so a call that any server can take does not wait for it.
  std::vector<int> ratings;
  ratings.reserve(channels.size());
  for (const auto& channel : channels) {
    const bool down = channel->GetState(/*try_to_connect=*/true) ==
                      GRPC_CHANNEL_TRANSIENT_FAILURE;
    const bool ready = IsReady(connected_channels[ratings.size()]);
    ratings.push_back(down ? 2 : route == Route::kAny && !ready);
    // A container's name is gone while it restarts, and gRPC would wait up to
    // two minutes to look it up again.
    if (down && hurry)
      grpc::experimental::ChannelResetConnectionBackoff(channel.get());
  }
  const auto best = std::ranges::min_element(ratings);
  if (route == Route::kFirst) return channels[best - ratings.begin()];
  do {
    turn = (turn + 1) % channels.size();
  } while (ratings[turn] != *best);
  return channels[turn];
}

const std::shared_ptr<grpc::Channel>& Channels::To(const Endpoint& member,
                                                   int lookahead) {
  const absl::Time now = absl::Now();
  // A channel would otherwise go on calling an address that DNS has dropped.
  std::erase_if(members_, [&](const auto& entry) {
    return now - entry.second.used > absl::Minutes(1) &&
           !IsReady(entry.second.channel);
  });
  auto& [channel, used] = members_[{member.address, lookahead}];
  if (!channel) channel = connect_member_(member, lookahead);
  used = now;
  return channel;
}

absl::Time Channels::Close() {
  bool connecting = false;
  for (const auto& [key, member] : members_)
    connecting |= !IsReady(member.channel);
  members_.clear();
  for (const auto& [lookahead, set] : sets_)
    connecting |= !std::ranges::all_of(set.channels, IsReady);
  sets_.clear();
  return absl::Now() + absl::Milliseconds(connecting ? kLongestAttemptMs : 0);
}

void Channels::Abandon() {
  absl::IgnoreLeak(new auto(std::move(sets_)));
  absl::IgnoreLeak(new auto(std::move(members_)));
}

}  // namespace croupier
