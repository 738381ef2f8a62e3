#include <nccl.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "trainer/cuda/fake.h"

namespace croupier {
namespace {

// For each all-reduce of a job, what each rank has brought.
using Sums = std::map<int64_t, std::map<int, std::vector<float>>>;

std::mutex mutex;
std::map<int, std::shared_ptr<Sums>> jobs;

struct Rank {
  std::shared_ptr<Sums> sums;
  int rank = 0;
  int ranks = 0;
  int64_t calls = 0;
  std::atomic<bool> aborted = false;
  std::atomic<bool> stuck = false;
};

bool Sum(Rank& rank, int64_t call, const float* in, float* out, size_t count) {
  if (rank.aborted) return true;
  auto& parts = (*rank.sums)[call];
  rank.stuck = call >= fake::Machine().cut_off_at;
  if (!rank.stuck || rank.rank != 1)
    parts.try_emplace(rank.rank, in, in + count);
  if (std::ssize(parts) < rank.ranks) return false;
  std::fill_n(out, count, 0.0F);
  for (const auto& [from, part] : parts) {
    // NCCL's behaviour is undefined if the ranks' counts differ.
    if (part.size() != count) std::abort();
    std::transform(part.begin(), part.end(), out, out, std::plus<>());
  }
  return true;
}

}  // namespace
}  // namespace croupier

// The fake leaves each call in progress, as a non-blocking communicator may,
// and queues the call's work only after being polled twice.
struct ncclComm {
  std::shared_ptr<croupier::Rank> rank;
  int polls_left = 2;
  std::function<void()> pending = [] {};
};

namespace croupier {
extern "C" {

const char* ncclGetErrorString(ncclResult_t) { return "remote process exited"; }
const char* ncclGetLastError(ncclComm_t) { return "a fake error"; }

ncclResult_t ncclGetVersion(int* version) {
  *version = fake::Machine().nccl_version;
  return ncclSuccess;
}

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  const std::scoped_lock lock(mutex);
  const int job = static_cast<int>(jobs.size()) + 1;
  jobs[job] = std::make_shared<Sums>();
  std::memcpy(id->internal, &job, sizeof(job));
  return ncclSuccess;
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t* communicator, int ranks,
                                    ncclUniqueId id, int rank,
                                    ncclConfig_t* config) {
  int job = 0;
  std::memcpy(&job, id.internal, sizeof(job));
  const std::scoped_lock lock(mutex);
  if (!jobs.contains(job) || config->blocking != 0) return ncclInvalidArgument;
  *communicator = new ncclComm{std::make_shared<Rank>(jobs[job], rank, ranks)};
  return ncclInProgress;
}

ncclResult_t ncclAllReduce(const void* in, void* out, size_t count,
                           ncclDataType_t type, ncclRedOp_t operation,
                           ncclComm_t communicator, cudaStream_t stream) {
  if (type != ncclFloat || operation != ncclSum || communicator->polls_left > 0)
    return ncclInvalidUsage;
  communicator->polls_left = 2;
  communicator->pending = [=, rank = communicator->rank] {
    fake::Enqueue(stream, [=, call = rank->calls++] {
      return Sum(*rank, call, static_cast<const float*>(in),
                 static_cast<float*>(out), count);
    });
  };
  return ncclInProgress;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t communicator,
                                   ncclResult_t* state) {
  if (communicator->polls_left == 1) communicator->pending();
  communicator->polls_left = std::max(communicator->polls_left - 1, 0);
  *state = communicator->polls_left > 0 ? ncclInProgress : ncclSuccess;
  if (communicator->rank->stuck && fake::Machine().nccl_notices)
    *state = ncclRemoteError;
  return ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t communicator) {
  communicator->rank->aborted = true;
  delete communicator;
  return ncclSuccess;
}

}  // extern "C"
}  // namespace croupier
