#ifndef CROUPIER_CLIENT_STREAM_POOL_MEMBERS_H_
#define CROUPIER_CLIENT_STREAM_POOL_MEMBERS_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "client/stream/member_calls.h"

namespace croupier {

// Returns whether an error says that the server could not be reached.
bool IsUnreachable(const absl::Status& failure);

// Returns the request with which a server is asked for its share.
v1::StreamRequest ShareRequest(v1::StreamRequest request,
                               std::span<const Roster::Server> members,
                               int64_t full_size);

// Chooses the servers that one worker's streams ask, and brings back those that
// have been left out. Not thread-safe.
class PoolMembers {
 public:
  // The error of each server that has failed since the last batch, by address.
  using Failures = std::map<std::string, absl::Status>;

  PoolMembers(Connection& connection, std::string source)
      : connection_(connection),
        roster_(*connection.roster()),
        source_(std::move(source)) {}

  // Returns the servers in use, each once. It first learns the ids that are
  // missing. If no server is in use, it asks all that have not failed. It calls
  // `check` while it waits.
  absl::StatusOr<std::vector<Roster::Server>> Choose(
      int64_t streams, Failures& failures,
      absl::FunctionRef<absl::Status()> check);

  // Pings the servers that could not be reached and are due for a trial, and
  // takes back those that answer soon. Call it at the start of an epoch, since
  // a process that only asks for headers runs no trials.
  absl::Status Recall(int64_t streams, absl::FunctionRef<absl::Status()> check);

  // Returns the error to give once every server has failed. The caller's
  // Retrier goes on after it only if some server may yet come back.
  absl::Status Summarize(const Failures& failures) const;

  // Returns whether Choose would give these members again.
  bool WouldChoose(const std::vector<Roster::Server>& members,
                   const Failures& failures);

  // Leaves out a server whose call has failed.
  void LeaveOut(const Endpoint& server, const absl::Status& failure);

  // Sets the epoch's header, with which those of all members must agree.
  void Expect(const v1::StreamHeader& header);
  // Fails unless a member's header has the epoch's data at the cursor that was
  // asked for, and accepts the pool.
  absl::Status Check(const MemberStream& member);

  // Goes on with the trials of absent servers. A server is taken back once it
  // has sent its share of one batch of `request`. Only the first call waits, so
  // that a reader whose epoch is short can still finish a trial.
  void RunTrials(absl::FunctionRef<v1::StreamRequest()> request,
                 int64_t streams);

 private:
  // Like Choose, but asks no server.
  std::vector<Roster::Server> InUse(const Failures& failures);

  // Pings the servers, and waits up to `limit` for all but those that are far
  // behind. The limit is infinite if and only if no other server is left.
  absl::Status CallRoll(const std::vector<Roster::Server>& servers,
                        absl::Duration limit, int64_t streams,
                        Failures& failures,
                        absl::FunctionRef<absl::Status()> check);
  absl::StatusOr<bool> PollTrial(MemberStream& trial, absl::Duration wait);

  Connection& connection_;
  Roster& roster_;
  const std::string source_;

  Fingerprint identity_;
  std::string schema_;
  std::optional<uint64_t> owner_keys_;

  std::map<std::string, std::unique_ptr<MemberStream>> trials_;
  absl::Time trials_polled_ = absl::InfinitePast();
};

}  // namespace croupier

#endif  // CROUPIER_CLIENT_STREAM_POOL_MEMBERS_H_
