// The side of a Group that every rank but 0 has.

#include <grpcpp/create_channel.h>

#include <utility>

#include "absl/synchronization/mutex.h"
#include "absl/synchronization/notification.h"
#include "base/grpc_status.h"
#include "base/status.h"
#include "trainer/group/group.grpc.pb.h"
#include "trainer/group/group_ranks.h"

namespace croupier {
namespace {

// A follower waits this much longer than the timeout, so that rank 0, which
// knows who is late, gives up first.
constexpr absl::Duration kMargin = absl::Seconds(2);

std::shared_ptr<grpc::Channel> MakeChannel(const std::string& address) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 500);
  arguments.SetMaxReceiveMessageSize(-1);
  return grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(),
                                   arguments);
}

class Follower final : public Group {
 public:
  Follower(Topology topology, std::string address, absl::Duration timeout)
      : Group(topology, timeout),
        address_(std::move(address)),
        channel_(MakeChannel(address_)),
        stub_(trainer::Ranks::NewStub(channel_)) {}

  ~Follower() override {
    stay_.TryCancel();
    if (joined_) left_.WaitForNotification();
  }

  absl::StatusOr<std::string> Meet(std::string_view topic,
                                   std::string_view part, Combine) override {
    CROUPIER_RETURN_IF_ERROR(Connect());
    grpc::ClientContext context;
    context.set_deadline(absl::ToChronoTime(absl::Now() + timeout() + kMargin));
    trainer::Answer answer;
    const grpc::Status status =
        stub_->Bring(&context, MakePart(topic, part), &answer);
    if (status.ok()) return std::string(answer.answer());
    if (absl::Now() >= absl::FromChrono(context.deadline())) {
      return End(Error(absl::StatusCode::kDeadlineExceeded,
                       "rank 0 did not come for ", topic, " within ",
                       absl::FormatDuration(timeout()), " (--timeout)"));
    }
    return End(Explain(status));
  }

  absl::Status Check() override {
    absl::MutexLock lock(mutex_);
    return failure_;
  }

  // If rank 0 is not listening yet, it gets kMargin to start. If it starts
  // later, it learns that this rank is gone only by timing out on it.
  void Fail(const absl::Status& failure) override {
    if (!Check().ok()) return;
    grpc::ClientContext context;
    context.set_deadline(absl::ToChronoTime(absl::Now() + kMargin));
    context.set_wait_for_ready(!joined_);
    trainer::Answer answer;
    stub_->Quit(&context, MakePart("", failure.message()), &answer);
    End(failure).IgnoreError();
  }

 private:
  absl::Status Connect() {
    CROUPIER_RETURN_IF_ERROR(Check());
    if (joined_) return absl::OkStatus();
    if (!channel_->WaitForConnected(
            absl::ToChronoTime(absl::Now() + timeout()))) {
      return End(Error(absl::StatusCode::kDeadlineExceeded,
                       "rank 0 did not answer at ", address_, " within ",
                       absl::FormatDuration(timeout()),
                       " (--timeout); every rank needs the same MASTER_ADDR "
                       "and MASTER_PORT"));
    }
    joined_ = true;
    stub_->async()->Stay(&stay_, &stay_request_, &stay_answer_,
                         [this](const grpc::Status& status) {
                           End(Explain(status)).IgnoreError();
                           left_.Notify();
                         });
    return absl::OkStatus();
  }

  // Turns a broken connection into "rank 0 was lost". Rank 0's own messages
  // start by naming a rank, which tells them from gRPC's.
  static absl::Status Explain(const grpc::Status& status) {
    absl::Status failure = FromGrpc(status);
    const bool broken =
        absl::IsUnavailable(failure) || absl::IsCancelled(failure);
    if (!broken || failure.message().starts_with("rank ")) return failure;
    return Error(absl::StatusCode::kUnavailable,
                 "rank 0 was lost: its process has ended, or its connection "
                 "has broken (",
                 failure.message(), ")");
  }

  absl::Status End(const absl::Status& failure) {
    absl::MutexLock lock(mutex_);
    failure_.Update(failure);
    return failure_;
  }

  trainer::Part MakePart(std::string_view topic, std::string_view bytes) const {
    trainer::Part part;
    part.set_rank(rank());
    part.set_world_size(size());
    part.set_topic(topic);
    part.set_part(bytes);
    return part;
  }

  const std::string address_;
  const std::shared_ptr<grpc::Channel> channel_;
  const std::unique_ptr<trainer::Ranks::Stub> stub_;

  bool joined_ = false;
  grpc::ClientContext stay_;
  const trainer::Part stay_request_ = MakePart("", "");
  trainer::Answer stay_answer_;
  absl::Notification left_;

  absl::Mutex mutex_;
  absl::Status failure_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

std::unique_ptr<Group> FollowGroup(Topology topology,
                                   const std::string& address,
                                   absl::Duration timeout) {
  return std::make_unique<Follower>(topology, address, timeout);
}

}  // namespace croupier
