#include "client/stream/pool_batch_stream.h"

#include <algorithm>
#include <atomic>
#include <tuple>
#include <utility>
#include <vector>

#include "base/names.h"
#include "base/status.h"
#include "client/interrupt.h"
#include "client/stream/laggards.h"
#include "client/stream/pool_members.h"
#include "order/request.h"

namespace croupier {
namespace {

using Poll = absl::StatusOr<bool> (MemberStream::*)(absl::Duration);

// What a worker keeps from one of its streams to the next.
struct Worker {
  Worker(std::shared_ptr<Connection> given, const std::string& source)
      : connection(std::move(given)),
        members(*connection, source),
        laggards(*connection) {}

  const std::shared_ptr<Connection> connection;
  const std::shared_ptr<BufferPool> buffers = std::make_shared<BufferPool>();
  PoolMembers members;
  Laggards laggards;
};

class PoolBatchStream final : public BatchStream {
 public:
  PoolBatchStream(std::shared_ptr<Worker> worker, int64_t streams)
      : worker_(std::move(worker)),
        roster_(*worker_->connection->roster()),
        streams_(streams) {}

  absl::StatusOr<v1::StreamHeader> Open(
      const v1::StreamRequest& request) override {
    request_ = request;
    if (request.header_only()) return AskForHeader();
    CROUPIER_ASSIGN_OR_RETURN(const Seat seat, SeatOf(request));
    CROUPIER_ASSIGN_OR_RETURN(const Cursor start,
                              Cursor::Decode(request.cursor()));
    CROUPIER_ASSIGN_OR_RETURN(deal_, Deal::Resume(start, seat));
    CROUPIER_RETURN_IF_ERROR(OpenMembers());
    return calls_.front()->header();
  }

  absl::StatusOr<Read> Next(
      const std::shared_ptr<const v1::Schema>& schema) override {
    while (true) {
      CROUPIER_ASSIGN_OR_RETURN(const bool ready,
                                AwaitAll(&MemberStream::PollShare));
      if (ready) return Merge(schema);
      CROUPIER_RETURN_IF_ERROR(OpenMembers());
    }
  }

  v1::StreamTransport transport() const override { return v1::TRANSPORT_GRPC; }

  void Cancel() override {
    absl::MutexLock lock(mutex_);
    cancelled_ = true;
    if (awaited_ != nullptr) awaited_->Cancel();
  }

 private:
  absl::Status CheckWanted() const {
    return cancelled_ ? absl::CancelledError() : InterruptScope::Check();
  }

  absl::Status ChooseMembers() {
    version_ = roster_.version();
    CROUPIER_ASSIGN_OR_RETURN(
        members_, worker_->members.Choose(streams_, failures_,
                                          [this] { return CheckWanted(); }));
    return absl::OkStatus();
  }

  // The primary pins a length and keeps the run, so it is asked first unless it
  // is known to be frozen.
  absl::StatusOr<v1::StreamHeader> AskForHeader() {
    CROUPIER_RETURN_IF_ERROR(
        worker_->members.Recall(streams_, [this] { return CheckWanted(); }));
    CROUPIER_RETURN_IF_ERROR(ChooseMembers());
    if (members_.empty()) return worker_->members.Summarize(failures_);
    failures_.clear();
    const bool pins = !request_.has_cursor() || !request_.run().empty() ||
                      NamesPipeline(request_.source());
    std::vector<Roster::Server> servers = roster_.Servers(request_.source());
    const auto first = std::ranges::find_if(servers, [](const auto& server) {
      return !server.replica && server.id != 0;
    });
    const uint64_t primary = first == servers.end() ? 0 : first->id;
    std::ranges::stable_sort(servers, {}, [&](const Roster::Server& server) {
      return std::tuple(server.absence == Roster::Absence::kSilent,
                        !pins && server.absence != Roster::Absence::kNone,
                        server.replica, server.id == 0);
    });
    const v1::StreamRequest request =
        ShareRequest(request_, {}, roster_.full_size());
    absl::Status of_primary;
    for (const Roster::Server& server : servers) {
      MemberStream call(*worker_->connection, server, request, streams_);
      CROUPIER_ASSIGN_OR_RETURN(const bool answered,
                                Await(call, &MemberStream::PollHeader));
      if (answered) {
        worker_->members.Expect(call.header());
        return call.header();
      }
      const absl::Status& failure = failures_[server.endpoint.address];
      if (IsUnreachable(failure)) {
        worker_->members.LeaveOut(server.endpoint, failure);
      } else if (!server.replica && server.id != 0 &&
                 !failure.GetPayload(kRefusedBy)) {
        if (pins) return failure;
        if (server.id == primary) of_primary = failure;
      }
    }
    // No replica has what the primary lacks, so one that is away is not
    // awaited.
    CROUPIER_RETURN_IF_ERROR(of_primary);
    return worker_->members.Summarize(failures_);
  }

  // Returns the request for the batches that have not been given out yet.
  v1::StreamRequest Rest() const {
    v1::StreamRequest rest = request_;
    if (!deal_) return rest;
    rest.set_cursor(deal_->After(deal_->StepOf(received_)).Encode());
    rest.set_worker(0);
    rest.set_max_steps(deal_->Batches(request_.max_steps()) - received_);
    return rest;
  }

  // Opens a call to each member at the next batch, and checks the headers.
  absl::Status OpenMembers() {
    while (true) {
      calls_.clear();
      worker_->laggards.Reset();
      CROUPIER_RETURN_IF_ERROR(ChooseMembers());
      if (members_.empty()) return worker_->members.Summarize(failures_);
      const v1::StreamRequest request =
          ShareRequest(Rest(), members_, roster_.full_size());
      for (const Roster::Server& member : members_)
        calls_.push_back(std::make_unique<MemberStream>(
            *worker_->connection, member, request, streams_));
      CROUPIER_ASSIGN_OR_RETURN(const bool opened,
                                AwaitAll(&MemberStream::PollHeader));
      if (opened && HeadersAgree()) return absl::OkStatus();
    }
  }

  bool HeadersAgree() {
    bool agree = true;
    for (const auto& call : calls_) {
      const Roster::Server& server = call->server();
      absl::Status status = worker_->members.Check(*call);
      const uint64_t id = call->header().pool().server_id();
      if (status.ok() && id == server.id) continue;
      agree = false;
      // A server that has been restarted has taken another share than the
      // others have left for it.
      if (status.ok() && ++restarts_[server.endpoint.address] < kMostRestarts) {
        roster_.Identify(server.endpoint, 0, /*replica=*/false);
        continue;
      }
      status.Update(
          Conflict("the address stands for several servers in turn: give each "
                   "server's own address, or a name for all of those"));
      worker_->members.LeaveOut(server.endpoint,
                                failures_[server.endpoint.address] = status);
    }
    return agree;
  }

  // Returns whether the roster still has the members that the calls go to.
  bool MembersStay() {
    if (!deal_) return true;
    worker_->members.RunTrials([this] { return Rest(); }, streams_);
    const int64_t version = roster_.version();
    if (std::exchange(version_, version) == version) return true;
    return worker_->members.WouldChoose(members_, failures_);
  }

  // Returns false if the members have changed, and the calls are of no use.
  absl::StatusOr<bool> AwaitAll(Poll poll) {
    if (!MembersStay()) return false;
    for (const auto& call : calls_) {
      CROUPIER_ASSIGN_OR_RETURN(const bool ready, Await(*call, poll));
      if (ready) continue;
      const Endpoint& server = call->server().endpoint;
      const auto failure = failures_.find(server.address);
      if (failure != failures_.end() && !judged_)
        worker_->members.LeaveOut(server, failure->second);
      return false;
    }
    return true;
  }

  // Returns false if the members have changed, or if the call has been added to
  // `failures_`.
  absl::StatusOr<bool> Await(MemberStream& call, Poll poll) {
    const Endpoint& server = call.server().endpoint;
    judged_ = false;
    while (true) {
      SetAwaited(&call);
      absl::StatusOr<bool> ready = (call.*poll)(std::min(
          worker_->laggards.patience(streams_), InterruptScope::Slice()));
      SetAwaited(nullptr);
      if (ready.ok() && *ready) return true;
      CROUPIER_RETURN_IF_ERROR(CheckWanted());
      if (ready.status() == PausedForFork()) return ready;
      if (!ready.ok()) {
        failures_[server.address] = ready.status();
        return false;
      }
      if (!MembersStay()) return false;
      if (const auto verdict =
              worker_->laggards.Examine(server, members_, streams_)) {
        worker_->laggards.Reset();
        roster_.LeaveOut(server, request_.source(), verdict->absence,
                         verdict->why);
        failures_[server.address] = absl::UnavailableError(verdict->why);
        judged_ = true;
        return false;
      }
    }
  }

  void SetAwaited(MemberStream* call) {
    absl::MutexLock lock(mutex_);
    awaited_ = call;
    if (call != nullptr && cancelled_) call->Cancel();
  }

  absl::StatusOr<Read> Merge(const std::shared_ptr<const v1::Schema>& schema) {
    const MemberStream& first = *calls_.front();
    const int64_t step = first.step();
    std::vector<BatchShare*> shares;
    for (const auto& call : calls_) {
      if (call->step() != step)
        return absl::DataLossError("the pool's servers are at different steps");
      shares.push_back(&call->share());
    }
    CROUPIER_ASSIGN_OR_RETURN(
        auto block, BatchShare::Merge(schema, shares, *worker_->buffers));
    received_ += block->batches;
    failures_.clear();
    restarts_.clear();
    if (std::exchange(warned_, version_) != version_)
      roster_.Warn(request_.source());
    return Completed(std::move(block), step, first.frame());
  }

  static constexpr int kMostRestarts = 3;

  const std::shared_ptr<Worker> worker_;
  Roster& roster_;
  const int64_t streams_;
  v1::StreamRequest request_;
  // This is set unless the request is for the header alone.
  std::optional<Deal> deal_;
  int64_t received_ = 0;

  std::vector<Roster::Server> members_;
  std::vector<std::unique_ptr<MemberStream>> calls_;
  // These are the roster's versions when the members were last compared with
  // it, and when the user was last told of it.
  int64_t version_ = 0;
  int64_t warned_ = -1;
  // These two count since the last batch.
  PoolMembers::Failures failures_;
  std::map<std::string, int> restarts_;
  // Whether the last Await has itself left its server out.
  bool judged_ = false;

  absl::Mutex mutex_;
  std::atomic<bool> cancelled_ = false;
  MemberStream* awaited_ ABSL_GUARDED_BY(mutex_) = nullptr;
};

}  // namespace

BatchStreamMaker PoolBatchStreams(std::shared_ptr<Connection> connection,
                                  const std::string& source) {
  return [worker = std::make_shared<Worker>(std::move(connection), source)](
             Route /*route*/, int64_t streams) {
    return std::make_unique<PoolBatchStream>(worker, streams);
  };
}

}  // namespace croupier
