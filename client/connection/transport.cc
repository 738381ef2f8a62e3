#include "client/connection/transport.h"

#include <grpc/grpc.h>

#include <algorithm>
#include <string>

#include "absl/strings/match.h"
#include "absl/time/clock.h"
#include "base/status.h"
#include "client/fork.h"

namespace croupier {
namespace {

constexpr absl::Duration kLongestPause = absl::Seconds(3);
// gRPC reports its shutdown before the last of its threads has ended.
constexpr absl::Duration kThreadsEnd = absl::Milliseconds(100);

// In a forked child, this is the child's own transport. No transport is ever
// destroyed, since other threads may be reading while the process exits.
Transport* forked = nullptr;

}  // namespace

class Transport::TrackedCall final : public GrpcCall {
 public:
  TrackedCall(Transport& transport,
              const std::shared_ptr<grpc::Channel>& channel,
              const CallSpec& spec, Peers& answered)
      : GrpcCall(channel, spec, answered),
        transport_(transport),
        method_(spec.method) {}

  ~TrackedCall() override {
    Drop(absl::CancelledError());
    absl::MutexLock lock(transport_.mutex_);
    transport_.calls_.erase(this);
  }

  // An append lasts as long as its caller likes, and may not be repeatable.
  bool appends() const {
    return method_ == "Append" || method_ == "Selector/Select" ||
           method_ == "Curator/Annotate";
  }

  bool deletes() const { return absl::StrContains(method_, "Delete"); }

 private:
  Transport& transport_;
  const std::string method_;
};

Transport& Transport::Get() {
  static auto* const first = new Transport(/*usable=*/true);
  return forked ? *forked : *first;
}

std::unique_ptr<Call> Transport::Start(Channels& channels,
                                       ClientSecrets& secrets, int lookahead,
                                       CallSpec spec, Peers& answered) {
  if (!usable_) {
    return std::make_unique<GrpcCall>(Conflict(
        "this process was forked while its parent had an append or another "
        "call open, and gRPC does not survive that; fork at another time, or "
        "start the process with \"spawn\" (in PyTorch, DataLoader(..., "
        "multiprocessing_context=\"spawn\"))"));
  }
  absl::MutexLock lock(mutex_);
  if (pauses_ > 0) return std::make_unique<GrpcCall>(PausedForFork());
  running_ = true;
  // The calls that are under way keep their connections.
  if (secrets.Refresh()) released_ = std::max(released_, channels.Close());
  spec.token = secrets.token();
  channels_.insert(&channels);
  auto call = std::make_unique<TrackedCall>(
      *this,
      spec.member != nullptr ? channels.To(*spec.member, lookahead)
                             : channels.Pick(lookahead, spec.route),
      spec, answered);
  calls_.insert(call.get());
  return call;
}

void Transport::Disconnect(Channels& channels) {
  if (!usable_) return channels.Abandon();
  absl::MutexLock lock(mutex_);
  channels_.erase(&channels);
  released_ = std::max(released_, channels.Close());
}

void Transport::Pause() {
  absl::MutexLock lock(mutex_);
  ++pauses_;
  if (!running_ || std::ranges::any_of(calls_, &TrackedCall::appends)) return;
  // Every other call can be made again. A deletion gets time to end first,
  // since an older server would carry it out twice.
  auto no_deletions = [this]() ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return std::ranges::none_of(calls_, &TrackedCall::deletes);
  };
  mutex_.AwaitWithTimeout(absl::Condition(&no_deletions), kLongestPause);

  for (TrackedCall* call : calls_) call->Drop(PausedForFork());
  for (Channels* channels : channels_)
    released_ = std::max(released_, channels->Close());
  const absl::Time deadline = std::max(absl::Now(), released_) + kLongestPause;
  while (grpc_is_initialized()) {
    if (absl::Now() > deadline) return;
    absl::SleepFor(absl::Milliseconds(1));
  }
  absl::SleepFor(kThreadsEnd);
  running_ = false;
}

void Transport::Resume() {
  absl::MutexLock lock(mutex_);
  --pauses_;
}

void BeforeFork() { Transport::Get().Pause(); }

void AfterForkInParent() { Transport::Get().Resume(); }

// The parent's transport is left alone, since a thread that the child lacks may
// hold its lock.
void AfterForkInChild() {
  const Transport& parent = Transport::Get();
  forked = new Transport(parent.usable_ && !parent.running_);
}

}  // namespace croupier
