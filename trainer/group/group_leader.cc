// Rank 0's side of a Group.

#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <map>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "absl/synchronization/mutex.h"
#include "base/grpc_status.h"
#include "base/status.h"
#include "base/text.h"
#include "trainer/group/group.grpc.pb.h"
#include "trainer/group/group_ranks.h"

namespace croupier {
namespace {

class Leader final : public Group, trainer::Ranks::CallbackService {
 public:
  Leader(Topology topology, absl::Duration timeout)
      : Group(topology, timeout) {}

  // The shutdown's grace period lets the last answers be sent.
  ~Leader() override {
    End(absl::UnavailableError("rank 0 has left the job"));
    if (server_)
      server_->Shutdown(absl::ToChronoTime(absl::Now() + absl::Seconds(2)));
  }

  absl::Status Listen(const std::string& address) {
    grpc::ServerBuilder builder;
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    builder.SetMaxReceiveMessageSize(-1);
    builder.RegisterService(this);
    builder.AddListeningPort(address, grpc::InsecureServerCredentials());
    server_ = builder.BuildAndStart();
    if (server_) return absl::OkStatus();
    return Conflict(
        "rank 0 cannot listen for the other ranks at ", address,
        "; if another job has that port, choose another MASTER_PORT");
  }

  absl::StatusOr<std::string> Meet(std::string_view topic,
                                   std::string_view part,
                                   Combine combine) override {
    // The guests' calls stay open until they are answered below, so the views
    // of their parts stay valid.
    Calls guests;
    absl::StatusOr<std::string> answer;
    if (const absl::Status status = Gather(topic, guests); !status.ok()) {
      answer = status;
    } else {
      std::vector<std::string_view> parts = {part};
      for (const auto& [rank, call] : guests)
        parts.push_back(call.request->part());
      answer = combine(parts);
    }
    // Record the failure before answering. Otherwise a rank that leaves on
    // hearing of it would be taken for its cause.
    if (!answer.ok()) End(answer.status());
    const absl::Cord shared(answer.ok() && !guests.empty() ? *answer : "");
    for (const auto& [rank, call] : guests) {
      call.response->set_answer(shared);
      call.reactor->Finish(ToGrpc(answer.status()));
    }
    return answer;
  }

  absl::Status Check() override {
    absl::MutexLock lock(mutex_);
    return failure_;
  }

  void Fail(const absl::Status& failure) override {
    End(Annotate(failure, "rank 0 failed"));
  }

 private:
  struct Call {
    grpc::ServerUnaryReactor* reactor;
    const trainer::Part* request;
    trainer::Answer* response;
  };
  using Calls = std::map<int64_t, Call>;

  // If an accepted Stay call is cancelled, its rank has been lost.
  struct Reactor final : grpc::ServerUnaryReactor {
    void OnCancel() override {
      if (leader == nullptr) return;
      leader->End(Error(
          absl::StatusCode::kUnavailable, "rank ", rank,
          " was lost: its process has ended, or its connection has broken"));
    }
    void OnDone() override { delete this; }

    Leader* leader = nullptr;
    int64_t rank = 0;
  };

  absl::Status Gather(std::string_view topic, Calls& guests) {
    absl::MutexLock lock(mutex_);
    auto all_here = [this]() ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
      return !failure_.ok() || std::ssize(meeting_) == size() - 1;
    };
    if (!mutex_.AwaitWithTimeout(absl::Condition(&all_here), timeout())) {
      std::vector<int64_t> late;
      for (int64_t rank = 1; rank < size() && late.size() < 16; ++rank) {
        if (!meeting_.contains(rank)) late.push_back(rank);
      }
      return Error(absl::StatusCode::kDeadlineExceeded, "rank ",
                   absl::StrJoin(late, ", "), " did not come for ", topic,
                   " within ", absl::FormatDuration(timeout()), " (--timeout)");
    }
    CROUPIER_RETURN_IF_ERROR(failure_);
    guests.swap(meeting_);
    for (const auto& [rank, call] : guests) {
      if (call.request->topic() != topic) {
        return Conflict("the ranks are out of step: rank 0 has come for ",
                        topic, ", and rank ", rank, " for ",
                        Quote(call.request->topic()));
      }
    }
    return absl::OkStatus();
  }

  // Records `failure` unless there was an earlier one, and ends the open calls
  // with the first failure.
  void End(const absl::Status& failure) {
    Calls meeting;
    Calls staying;
    grpc::Status status;
    {
      absl::MutexLock lock(mutex_);
      failure_.Update(failure);
      status = ToGrpc(failure_);
      meeting.swap(meeting_);
      staying.swap(staying_);
    }
    for (const auto& [rank, call] : meeting) call.reactor->Finish(status);
    for (const auto& [rank, call] : staying) call.reactor->Finish(status);
  }

  Reactor* Hold(bool stay, const trainer::Part* request,
                trainer::Answer* response) {
    auto* reactor = new Reactor;
    const int64_t rank = request->rank();
    absl::Status refusal;
    {
      absl::MutexLock lock(mutex_);
      if (!failure_.ok()) {
        refusal = failure_;
      } else if (request->world_size() != size() || rank < 1 ||
                 rank >= size()) {
        refusal = Conflict("rank ", rank, " has the world size ",
                           request->world_size(), ", but rank 0 has ", size());
      } else if (!(stay ? staying_ : meeting_)
                      .emplace(rank, Call{reactor, request, response})
                      .second) {
        refusal = Conflict("the job already has a rank ", rank,
                           "; does another job use this MASTER_PORT?");
      } else if (stay) {
        reactor->leader = this;
        reactor->rank = rank;
      }
    }
    if (!refusal.ok()) reactor->Finish(ToGrpc(refusal));
    return reactor;
  }

  grpc::ServerUnaryReactor* Bring(grpc::CallbackServerContext*,
                                  const trainer::Part* request,
                                  trainer::Answer* response) override {
    return Hold(/*stay=*/false, request, response);
  }

  grpc::ServerUnaryReactor* Stay(grpc::CallbackServerContext*,
                                 const trainer::Part* request,
                                 trainer::Answer* response) override {
    return Hold(/*stay=*/true, request, response);
  }

  grpc::ServerUnaryReactor* Quit(grpc::CallbackServerContext*,
                                 const trainer::Part* request,
                                 trainer::Answer*) override {
    End(Error(absl::StatusCode::kAborted, "rank ", request->rank(),
              " failed: ", request->part()));
    auto* reactor = new Reactor;
    reactor->Finish(grpc::Status::OK);
    return reactor;
  }

  absl::Mutex mutex_;
  absl::Status failure_ ABSL_GUARDED_BY(mutex_);
  Calls meeting_ ABSL_GUARDED_BY(mutex_);
  Calls staying_ ABSL_GUARDED_BY(mutex_);

  std::unique_ptr<grpc::Server> server_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Group>> LeadGroup(Topology topology,
                                                 const std::string& address,
                                                 absl::Duration timeout) {
  auto leader = std::make_unique<Leader>(topology, timeout);
  if (topology.world_size > 1)
    CROUPIER_RETURN_IF_ERROR(leader->Listen(address));
  return leader;
}

}  // namespace croupier
