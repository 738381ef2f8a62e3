#include "client/stream/laggards.h"

#include <algorithm>

#include "absl/time/clock.h"

namespace croupier {
namespace {

constexpr absl::Duration kLongWait = absl::Milliseconds(200);
constexpr absl::Duration kPoll = absl::Milliseconds(25);
// A job pings each server at most about 200 times a second.
constexpr absl::Duration kRoundInterval = absl::Milliseconds(400);
constexpr absl::Duration kIntervalPerStream = absl::Milliseconds(5);
// Evidence is dropped once the stream has not had a long wait for this time.
constexpr absl::Duration kStale = absl::Seconds(3);

constexpr absl::Duration kSilence = absl::Seconds(2);
constexpr absl::Duration kLate = absl::Milliseconds(200);
constexpr int kMostLateAnswers = 4;
constexpr absl::Duration kLoadingPeriod = absl::Seconds(3);
constexpr int kSlowerBy = 4;

// The streams of a large job all wait at once, and a busy server takes longer
// to get round them. Their pings and polls would add to its load, and a server
// that one of them left out by mistake would move every partition of its share.
int64_t Stretch(int64_t streams) {
  return std::clamp<int64_t>(streams / 128, 1, 8);
}

template <typename Items, typename Measure>
auto Median(const Items& items, Measure measure) {
  std::vector<decltype(measure(items.front()))> values(items.size());
  std::ranges::transform(items, values.begin(), measure);
  std::ranges::sort(values);
  return values[values.size() / 2];
}

}  // namespace

absl::Duration Laggards::patience(int64_t streams) const {
  return Stretch(streams) * (round_.empty() ? kLongWait : kPoll);
}

void Laggards::Reset() {
  round_.clear();
  evidence_ = {};
}

std::optional<Laggards::Verdict> Laggards::Examine(
    const Endpoint& suspect, const std::vector<Roster::Server>& members,
    int64_t streams) {
  const absl::Time now = absl::Now();
  const int64_t stretch = Stretch(streams);
  if (now - polled_ > stretch * kStale) Reset();
  age_ += std::clamp(now - std::exchange(polled_, now), absl::ZeroDuration(),
                     stretch * kLongWait);
  if (!round_.contains(suspect.address)) {
    round_.clear();
    if (now < next_round_) return std::nullopt;
    age_ = absl::ZeroDuration();
    round_[suspect.address].ping =
        std::make_unique<Ping>(connection_, suspect, streams);
    for (const Roster::Server& member : members) {
      auto& ping = round_[member.endpoint.address].ping;
      if (!ping)
        ping = std::make_unique<Ping>(connection_, member.endpoint, streams);
    }
  }
  std::vector<const Answer*> others;
  bool complete = true;
  for (auto& [address, answer] : round_) {
    if (!answer.delay && answer.ping->Poll()) answer.delay = age_;
    complete &= answer.delay.has_value();
    if (answer.delay && answer.ping->status().ok() &&
        address != suspect.address)
      others.push_back(&answer);
  }
  const Answer& own = round_[suspect.address];
  if (!own.delay) {
    if (others.empty() ||
        age_ < stretch * kSilence +
                   3 * Median(
                           others,
                           [](const Answer* other) {
                             return other->delay.value_or(absl::ZeroDuration());
                           }))
      return std::nullopt;
    return Verdict{Roster::Absence::kSilent, "it has stopped answering"};
  }
  if (!complete && age_ < stretch * kSilence) return std::nullopt;
  if (evidence_.suspect != suspect.address) evidence_ = {suspect.address};
  std::optional<Verdict> verdict;
  if (own.ping->status().ok() && !others.empty())
    verdict = Judge(own, others, stretch);
  round_.clear();
  next_round_ = now + std::max(kRoundInterval, streams * kIntervalPerStream);
  return verdict;
}

std::optional<Laggards::Verdict> Laggards::Judge(
    const Answer& suspect, const std::vector<const Answer*>& others,
    int64_t stretch) {
  const auto delay = [](const Answer* answer) {
    return answer->delay.value_or(absl::ZeroDuration());
  };
  const bool late =
      delay(&suspect) > stretch * kLate + 10 * Median(others, delay);
  evidence_.late_answers = late ? evidence_.late_answers + 1 : 0;
  if (evidence_.late_answers == kMostLateAnswers)
    return Verdict{Roster::Absence::kSlow,
                   "it answers far more slowly than the others"};

  // A server's disk is to blame only while the others' disks are idle.
  const v1::Stats& stats = suspect.ping->stats();
  if (stats.loads_under_way() == 0 ||
      Median(others, [](const Answer* other) {
        return other->ping->stats().loads_under_way();
      }) > 0) {
    evidence_.loading_since.reset();
    return std::nullopt;
  }
  if (evidence_.loading_since) {
    const absl::Duration period = polled_ - *evidence_.loading_since;
    if (period < kLoadingPeriod) return std::nullopt;
    const int64_t rate = Median(others, [](const Answer* other) {
      return other->ping->stats().busiest_second_bytes();
    });
    if (kSlowerBy * (stats.loaded_bytes() - evidence_.loaded_bytes) <=
        rate * absl::ToInt64Seconds(period))
      return Verdict{Roster::Absence::kSlow,
                     "it reads far more slowly than the others"};
  }
  evidence_.loading_since = polled_;
  evidence_.loaded_bytes = stats.loaded_bytes();
  return std::nullopt;
}

}  // namespace croupier
