#include "trainer/cuda/nccl_collectives.h"

#include <nccl.h>

#include <cstdlib>
#include <cstring>
#include <utility>

#include "trainer/await.h"

namespace croupier {
namespace {

constexpr int kFirstToShareGpus = NCCL_VERSION(2, 30, 0);

// The communicator is non-blocking, so that every wait for another rank happens
// in this code, where it can time out.
class NcclCollectives final : public Collectives {
 public:
  NcclCollectives(Group& group, cudaStream_t stream)
      : group_(group), stream_(stream) {}
  ~NcclCollectives() override { Abort(); }

  absl::Status Connect() {
    ncclUniqueId id = {};
    auto make_id = [&]() -> absl::StatusOr<std::string> {
      CROUPIER_RETURN_IF_ERROR(ToStatus(ncclGetUniqueId(&id)));
      return std::string(id.internal, sizeof(id.internal));
    };
    CROUPIER_ASSIGN_OR_RETURN(const std::string bytes,
                              group_.Broadcast("NCCL's id", make_id));
    bytes.copy(id.internal, sizeof(id.internal));
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    return Finish(
        ncclCommInitRankConfig(&communicator_, static_cast<int>(group_.size()),
                               id, static_cast<int>(group_.rank()), &config),
        "NCCL's start");
  }

  absl::Status AllReduce(float* values, int64_t count) override {
    return Finish(ncclAllReduce(values, values, count, ncclFloat, ncclSum,
                                communicator_, stream_),
                  "an all-reduce");
  }

  absl::Status Check() override { return Settled().status(); }

  // ncclCommAbort also frees the communicator and, unlike ncclCommDestroy,
  // waits for no other rank.
  void Abort() override {
    if (communicator_ != nullptr)
      ncclCommAbort(std::exchange(communicator_, nullptr));
  }

 private:
  absl::Status ToStatus(ncclResult_t result) const {
    if (result == ncclSuccess || result == ncclInProgress)
      return absl::OkStatus();
    // Prefer the group's error, which may say which rank has gone.
    CROUPIER_RETURN_IF_ERROR(group_.Check());
    return Error(absl::StatusCode::kUnavailable,
                 "NCCL: ", ncclGetErrorString(result), ": ",
                 ncclGetLastError(communicator_));
  }

  absl::StatusOr<bool> Settled() const {
    ncclResult_t state = ncclSuccess;
    CROUPIER_RETURN_IF_ERROR(
        ToStatus(ncclCommGetAsyncError(communicator_, &state)));
    CROUPIER_RETURN_IF_ERROR(ToStatus(state));
    return state == ncclSuccess;
  }

  // Waits until a call is no longer in progress. Until then the call has not
  // put its work on the stream, so no event may be recorded after it.
  absl::Status Finish(ncclResult_t result, std::string_view what) const {
    if (result != ncclInProgress && result != ncclSuccess)
      return ToStatus(result);
    return Await(
        [this]() -> absl::StatusOr<bool> {
          CROUPIER_RETURN_IF_ERROR(group_.Check());
          return Settled();
        },
        group_.timeout(), what);
  }

  Group& group_;
  cudaStream_t stream_;
  ncclComm_t communicator_ = nullptr;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Collectives>> ConnectNccl(Group& group,
                                                         cudaStream_t stream,
                                                         bool shared) {
  if (shared) {
    int version = 0;
    ncclGetVersion(&version);
    if (version < kFirstToShareGpus) {
      return Error(
          absl::StatusCode::kUnimplemented,
          "some ranks share a GPU, which needs NCCL 2.30, and this is ",
          version / 10000, ".", version / 100 % 100,
          "; leave out --collectives nccl");
    }
    setenv("NCCL_MULTI_RANK_GPU_ENABLE", "1", /*replace=*/0);
  }
  auto collectives = std::make_unique<NcclCollectives>(group, stream);
  CROUPIER_RETURN_IF_ERROR(collectives->Connect());
  return collectives;
}

}  // namespace croupier
