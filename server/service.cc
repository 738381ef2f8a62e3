#include "server/service.h"

#include <algorithm>
#include <functional>
#include <thread>

#include "proto/croupier.grpc.pb.h"
#include "server/admin.h"
#include "server/append_reactor.h"
#include "server/epoch_frames.h"
#include "server/frame_writer.h"
#include "server/lookup_frames.h"
#include "server/planner.h"

namespace croupier {
namespace {

constexpr int64_t kMaxAppends = 64;
constexpr int kReadThreads = 4;
constexpr int kWriteThreads = 4;

int FrameThreads() {
  return std::clamp(static_cast<int>(std::thread::hardware_concurrency()), 4,
                    32);
}

using Context = grpc::CallbackServerContext;
using Unary = grpc::ServerUnaryReactor;

// No reaction blocks. Writes have a pool of their own, so that a slow sync
// cannot hold up a stream.
class Service final : public v1::Croupier::CallbackService {
 public:
  Service(Store& store, int64_t cache_bytes, int64_t max_streams)
      : store_(store),
        cache_(cache_bytes, kReadThreads,
               std::bind_front(&Store::Read, &store)),
        planner_(store, cache_),
        admin_(store, cache_),
        streams_(max_streams) {}

  Unary* CreateDataset(Context* context,
                       const v1::CreateDatasetRequest* request,
                       v1::SourceInfo* response) override {
    return Run(write_pool_, context, request, response);
  }

  Unary* ListSources(Context* context, const v1::ListSourcesRequest* request,
                     v1::ListSourcesResponse* response) override {
    return Run(frame_pool_, context, request, response);
  }

  Unary* DescribeSource(Context* context,
                        const v1::DescribeSourceRequest* request,
                        v1::SourceInfo* response) override {
    return Run(frame_pool_, context, request, response);
  }

  Unary* DeleteSource(Context* context, const v1::DeleteSourceRequest* request,
                      v1::DeleteSourceResponse* response) override {
    return Run(write_pool_, context, request, response);
  }

  Unary* ListRuns(Context* context, const v1::ListRunsRequest* request,
                  v1::ListRunsResponse* response) override {
    return Run(frame_pool_, context, request, response);
  }

  Unary* DeleteRun(Context* context, const v1::DeleteRunRequest* request,
                   v1::DeleteRunResponse* response) override {
    return Run(write_pool_, context, request, response);
  }

  Unary* GetStats(Context* context, const v1::GetStatsRequest* /*request*/,
                  v1::Stats* response) override {
    const PartitionCache::Stats stats = cache_.stats();
    response->set_cache_budget_bytes(cache_.budget());
    response->set_cache_bytes(stats.bytes);
    response->set_partition_loads(stats.loads);
    response->set_open_streams(streams_.used());
    Unary* reactor = context->DefaultReactor();
    reactor->Finish(grpc::Status::OK);
    return reactor;
  }

  grpc::ServerBidiReactor<v1::AppendRequest, v1::AppendResponse>* Append(
      Context* /*context*/) override {
    return new AppendReactor(write_pool_, appends_, store_);
  }

  grpc::ServerWriteReactor<v1::GetResponse>* Get(
      Context* /*context*/, const v1::GetRequest* request) override {
    return new FrameWriter<v1::GetResponse>(
        frame_pool_, frame_pool_, streams_,
        [this, request] { return MakeLookupFrames(store_, cache_, *request); });
  }

  grpc::ServerWriteReactor<v1::StreamResponse>* Stream(
      Context* /*context*/, const v1::StreamRequest* request) override {
    return new FrameWriter<v1::StreamResponse>(
        request->run().empty() ? frame_pool_ : run_pool_, frame_pool_, streams_,
        [this, request]() -> absl::StatusOr<std::unique_ptr<EpochFrames>> {
          CROUPIER_ASSIGN_OR_RETURN(StreamPlan plan, planner_.Plan(*request));
          return std::make_unique<EpochFrames>(cache_, std::move(plan));
        });
  }

 private:
  template <typename Request, typename Response>
  Unary* Run(ThreadPool& pool, Context* context, const Request* request,
             Response* response) {
    Unary* reactor = context->DefaultReactor();
    pool.Schedule([this, reactor, request, response] {
      reactor->Finish(ToGrpc(admin_.Answer(*request, *response)));
    });
    return reactor;
  }

  Store& store_;
  PartitionCache cache_;
  Planner planner_;
  Admin admin_;
  Quota streams_;
  Quota appends_{kMaxAppends};
  ThreadPool frame_pool_{FrameThreads()};
  ThreadPool write_pool_{kWriteThreads};
  // Joining a run takes one lock, and may sync.
  ThreadPool run_pool_{1};
};

}  // namespace

std::shared_ptr<grpc::Service> MakeService(Store& store, int64_t cache_bytes,
                                           int64_t max_streams) {
  return std::make_shared<Service>(store, cache_bytes, max_streams);
}

}  // namespace croupier
