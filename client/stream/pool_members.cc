#include "client/stream/pool_members.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/time/clock.h"
#include "base/status.h"
#include "base/text.h"
#include "order/cursor.h"

namespace croupier {
namespace {

using enum Roster::Absence;

constexpr absl::Duration kTrialPoll = absl::Milliseconds(100);
constexpr absl::Duration kRollPoll = absl::Milliseconds(100);
// The roll call waits this long after its first answer, and three times as long
// as that answer took.
constexpr absl::Duration kRollGrace = absl::Seconds(1);
constexpr absl::Duration kRecallWait = absl::Milliseconds(200);

bool IsUnknown(const Roster::Server& server) {
  return server.id == 0 && server.absence == kNone;
}

absl::Status TooOld() {
  return Conflict("the server is too old to be a member of a pool");
}

// Returns whether a server that is away could have given another answer.
bool DependsOnServer(const absl::Status& refusal) {
  return refusal.GetPayload(kRefusedBy) || absl::IsNotFound(refusal) ||
         absl::IsFailedPrecondition(refusal) || absl::IsDataLoss(refusal);
}

// Of several refusals, the user is told of the one with the lowest rank.
int RankOf(const absl::Status& refusal) {
  if (!DependsOnServer(refusal)) return 0;
  if (absl::IsDataLoss(refusal) || absl::IsResourceExhausted(refusal)) return 1;
  return refusal.GetPayload(kRefusedBy) ? 3 : 2;
}

}  // namespace

bool IsUnreachable(const absl::Status& failure) {
  return (absl::IsUnavailable(failure) || absl::IsCancelled(failure)) &&
         !failure.GetPayload(kRefusedBy) && !failure.GetPayload(kBusy);
}

v1::StreamRequest ShareRequest(v1::StreamRequest request,
                               std::span<const Roster::Server> members,
                               int64_t full_size) {
  v1::PoolRequest& pool = *request.mutable_pool();
  pool.set_full_size(full_size);
  for (const Roster::Server& member : members) pool.add_members(member.id);
  return request;
}

std::vector<Roster::Server> PoolMembers::InUse(const Failures& failures) {
  std::vector<Roster::Server> members;
  std::set<uint64_t> ids = {0};
  for (Roster::Server& server : roster_.Servers(source_)) {
    if (server.absence == kNone &&
        !failures.contains(server.endpoint.address) &&
        ids.insert(server.id).second)
      members.push_back(std::move(server));
  }
  return members;
}

bool PoolMembers::WouldChoose(const std::vector<Roster::Server>& members,
                              const Failures& failures) {
  return std::ranges::none_of(
             roster_.Servers(source_),
             [&](const Roster::Server& server) {
               return IsUnknown(server) &&
                      !failures.contains(server.endpoint.address);
             }) &&
         std::ranges::equal(InUse(failures), members, {}, &Roster::Server::id,
                            &Roster::Server::id);
}

absl::StatusOr<std::vector<Roster::Server>> PoolMembers::Choose(
    int64_t streams, Failures& failures,
    absl::FunctionRef<absl::Status()> check) {
  const bool none = InUse(failures).empty();
  std::vector<Roster::Server> asked = roster_.Servers(source_);
  std::erase_if(asked, [&](const Roster::Server& server) {
    return failures.contains(server.endpoint.address) ||
           !(none || IsUnknown(server));
  });
  CROUPIER_RETURN_IF_ERROR(
      CallRoll(asked, none ? absl::InfiniteDuration() : kRollGrace, streams,
               failures, check));
  return InUse(failures);
}

absl::Status PoolMembers::Recall(int64_t streams,
                                 absl::FunctionRef<absl::Status()> check) {
  std::vector<Roster::Server> due;
  for (Roster::Server& server : roster_.Servers(source_)) {
    // An answer to a ping says nothing of a server's speed or data.
    if (server.absence != kSlow && server.absence != kRefuses &&
        roster_.ClaimTrial(server.endpoint, source_))
      due.push_back(std::move(server));
  }
  Failures unused;
  return CallRoll(due, kRecallWait, streams, unused, check);
}

absl::Status PoolMembers::Summarize(const Failures& failures) const {
  std::set<std::string> refusers;
  absl::Status refusal;
  for (const auto& [address, failure] : failures) {
    if (failure.GetPayload(kBusy)) return failure;
    if (IsUnreachable(failure)) continue;
    refusers.insert(address);
    if (refusal.ok() || RankOf(failure) < RankOf(refusal)) refusal = failure;
  }
  if (refusal.ok()) {
    return failures.empty() ? absl::UnavailableError(
                                  "resolving the pool's names gave no address")
                            : failures.begin()->second;
  }
  if (DependsOnServer(refusal) && !roster_.AreAll(refusers)) {
    refusal.SetPayload(kRefusedBy, absl::Cord("the pool"));
  } else {
    refusal.ErasePayload(kRefusedBy);
  }
  return refusal;
}

absl::Status PoolMembers::CallRoll(const std::vector<Roster::Server>& servers,
                                   absl::Duration limit, int64_t streams,
                                   Failures& failures,
                                   absl::FunctionRef<absl::Status()> check) {
  std::vector<std::pair<Endpoint, std::unique_ptr<Ping>>> pings;
  pings.reserve(servers.size());
  for (const Roster::Server& server : servers)
    pings.emplace_back(
        server.endpoint,
        std::make_unique<Ping>(connection_, server.endpoint, streams));
  const absl::Time start = absl::Now();
  absl::Time end = start + limit;
  while (!pings.empty() && absl::Now() < end) {
    CROUPIER_RETURN_IF_ERROR(check());
    for (auto& [server, ping] : pings) {
      if (!ping->Poll(kRollPoll / std::ssize(pings))) continue;
      absl::Status status = ping->status();
      if (status == PausedForFork()) return status;
      const v1::Stats& stats = ping->stats();
      if (status.ok() && stats.server_id() == 0) status = TooOld();
      if (status.ok()) {
        roster_.Identify(server, stats.server_id(), stats.read_only());
        roster_.TakeBack(server, source_,
                         /*tried=*/limit != absl::InfiniteDuration());
        end =
            std::min(end, absl::Now() + kRollGrace + 3 * (absl::Now() - start));
      } else {
        LeaveOut(server, failures[server.address] = status);
      }
      ping.reset();
    }
    std::erase_if(pings, [](const auto& entry) { return !entry.second; });
  }
  for (const auto& [server, ping] : pings)
    roster_.LeaveOut(server, source_, kUnreachable, "it has not answered");
  return absl::OkStatus();
}

void PoolMembers::LeaveOut(const Endpoint& server,
                           const absl::Status& failure) {
  roster_.LeaveOut(server, source_,
                   IsUnreachable(failure) ? kUnreachable : kRefuses,
                   std::string(failure.message()));
}

void PoolMembers::Expect(const v1::StreamHeader& header) {
  // A trial of the last epoch may have another length, and so another identity.
  const Fingerprint identity =
      Cursor::Decode(header.cursor()).value_or(Cursor()).identity;
  if (std::exchange(identity_, identity) != identity) trials_.clear();
  schema_ = header.schema().SerializeAsString();
  owner_keys_.reset();
  if (header.has_pool()) owner_keys_ = header.pool().owner_keys();
}

absl::Status PoolMembers::Check(const MemberStream& member) {
  const v1::StreamHeader& header = member.header();
  if (!header.has_pool()) return TooOld();
  CROUPIER_ASSIGN_OR_RETURN(const Cursor cursor,
                            Cursor::Decode(header.cursor()));
  if (cursor.identity != identity_ ||
      header.schema().SerializeAsString() != schema_)
    return Conflict("the source ", Quote(source_),
                    " has other values there than when this epoch began");
  // A pipeline passes over the epochs of a trigger that has selected nothing.
  CROUPIER_ASSIGN_OR_RETURN(const Cursor asked,
                            Cursor::Decode(member.cursor()));
  if (cursor.epoch != asked.epoch)
    return Conflict("the source ", Quote(source_), " has no epoch ",
                    asked.epoch, " there");
  if (!owner_keys_) owner_keys_ = header.pool().owner_keys();
  if (owner_keys_ != header.pool().owner_keys())
    return Conflict("the sources of ", Quote(source_),
                    " have other names there");
  return absl::OkStatus();
}

absl::StatusOr<bool> PoolMembers::PollTrial(MemberStream& trial,
                                            absl::Duration wait) {
  CROUPIER_ASSIGN_OR_RETURN(const bool opened, trial.PollHeader(wait));
  if (!opened) return false;
  CROUPIER_RETURN_IF_ERROR(Check(trial));
  return trial.PollShare(wait);
}

void PoolMembers::RunTrials(absl::FunctionRef<v1::StreamRequest()> request,
                            int64_t streams) {
  const absl::Time now = absl::Now();
  if (absl::AbsDuration(now - trials_polled_) < kTrialPoll) return;
  const bool first = std::exchange(trials_polled_, now) == absl::InfinitePast();
  auto earlier = std::exchange(trials_, {});
  for (const Roster::Server& server : roster_.Servers(source_)) {
    if (server.absence == kNone) continue;
    std::unique_ptr<MemberStream> trial =
        std::move(earlier[server.endpoint.address]);
    if (!trial) {
      if (!roster_.ClaimTrial(server.endpoint, source_)) continue;
      v1::StreamRequest one =
          ShareRequest(request(), InUse({}), roster_.full_size());
      one.set_max_steps(1);
      trial = std::make_unique<MemberStream>(connection_, server, one, streams);
    }
    const absl::StatusOr<bool> served = PollTrial(
        *trial, first ? now + kTrialPoll - absl::Now() : absl::ZeroDuration());
    if (!served.ok()) {
      if (served.status() != PausedForFork())
        LeaveOut(server.endpoint, served.status());
    } else if (*served) {
      // A server that has been restarted may have become the primary, or a
      // replica.
      if (trial->header().pool().server_id() != server.id)
        roster_.Identify(server.endpoint, 0, /*replica=*/false);
      roster_.TakeBack(server.endpoint, source_, /*tried=*/true);
    } else {
      trials_[server.endpoint.address] = std::move(trial);
    }
  }
}

}  // namespace croupier
