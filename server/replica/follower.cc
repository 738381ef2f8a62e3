#include "server/replica/follower.h"

#include <algorithm>
#include <iostream>
#include <utility>
#include <vector>

#include "absl/time/clock.h"
#include "base/status.h"

namespace croupier {
namespace {

constexpr absl::Duration kPollInterval = absl::Milliseconds(250);
// An attempt that fails after it has fetched files is costly to repeat.
constexpr absl::Duration kLongestPause = absl::Seconds(16);
// A busy primary often drops a file that has been listed. That is a problem
// only if it happens so many times in a row.
constexpr int kMostDropped = 8;

}  // namespace

absl::StatusOr<std::unique_ptr<Follower>> Follower::Open(
    const std::string& folder, const PrimaryOptions& options) {
  CROUPIER_ASSIGN_OR_RETURN(auto primary, RemotePrimary::Make(options));
  CROUPIER_ASSIGN_OR_RETURN(auto copy, Copy::Open(folder));
  return std::unique_ptr<Follower>(
      new Follower(options.address, std::move(primary), std::move(copy)));
}

Follower::Follower(const std::string& address,
                   std::unique_ptr<RemotePrimary> primary,
                   std::unique_ptr<Copy> copy)
    : address_(address),
      primary_(std::move(primary)),
      copy_(std::move(copy)),
      has_copy_(store().database().has_data()),
      current_at_(copy_->UpdatedAt().value_or(absl::Now())) {}

void Follower::Start(Listener listener) {
  thread_ = std::jthread(
      [this, listener = std::move(listener)] { Follow(listener); });
}

void Follower::Stop() {
  if (!thread_.joinable()) return;
  stopped_.Notify();
  primary_->Stop();
  thread_.join();
}

void Follower::Follow(const Listener& listener) {
  absl::Duration pause;
  int dropped = 0;
  while (!stopped_.WaitForNotificationWithTimeout(pause)) {
    const absl::Time begun = absl::Now();
    std::vector<uint64_t> deleted;
    absl::Status status = copy_->Update(*primary_, deleted);
    if (!deleted.empty()) listener.deleted(deleted);
    if (stopped_.HasBeenNotified()) return;
    if (status.ok() && !Describe().has_copy()) listener.ready();
    dropped = absl::IsNotFound(status) ? dropped + 1 : 0;
    if (dropped >= kMostDropped) {
      status = Annotate(
          status, "the primary drops its files before they have been copied");
    }
    if (dropped > 0 && dropped < kMostDropped) {
      pause = absl::ZeroDuration();
      continue;
    }
    Report(status, begun);
    const bool costly = !status.ok() && dropped == 0 && primary_->connected();
    pause = costly ? std::clamp(2 * pause, kPollInterval, kLongestPause)
                   : kPollInterval;
  }
}

void Follower::Report(const absl::Status& status, absl::Time begun) {
  bool is_new = false;
  {
    absl::MutexLock lock(mutex_);
    is_new = std::exchange(problem_, status).code() != status.code();
    has_copy_ |= status.ok();
    if (status.ok()) current_at_ = begun;
  }
  if (!is_new) return;
  std::cerr << (status.ok() ? absl::StrCat("caught up with ", address_, "\n")
                            : absl::StrCat("warning: cannot follow ", address_,
                                           ": ", status.message(), "\n"));
}

v1::ReplicaInfo Follower::Describe() const {
  v1::ReplicaInfo info;
  info.set_primary(address_);
  info.set_connected(primary_->connected());
  absl::MutexLock lock(mutex_);
  info.set_has_copy(has_copy_);
  info.set_lag_seconds(
      std::max(0.0, absl::ToDoubleSeconds(absl::Now() - current_at_)));
  info.set_problem(problem_.message());
  return info;
}

}  // namespace croupier
