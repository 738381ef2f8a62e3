#include "server/service.h"

#include <grpcpp/server_builder.h>

#include <array>
#include <functional>
#include <tuple>

#include "absl/strings/str_replace.h"
#include "base/version.h"
#include "proto/croupier.grpc.pb.h"
#include "server/admin.h"
#include "server/append_reactor.h"
#include "server/backend.h"
#include "server/curator_service.h"
#include "server/links/link_service.h"
#include "server/modyn/services.h"
#include "server/replica/follower.h"
#include "server/replica/replica_service.h"
#include "server/runs/history_service.h"
#include "server/runs/rank_metrics.h"
#include "server/selector_service.h"
#include "server/streams/get_frames.h"
#include "server/streams/planner.h"
#include "server/streams/stream_frames.h"

namespace croupier {
namespace {

using Context = grpc::CallbackServerContext;
using Unary = grpc::ServerUnaryReactor;

class Service final : public Services, v1::Croupier::CallbackService {
 public:
  Service(Store& store, Metrics& metrics, const Access& access,
          const Links& links, const Follower* follower,
          const ServerOptions& options)
      : backend_(store, metrics, access, options),
        follower_(follower),
        segments_(options.shared_memory_bytes.value_or(options.cache_bytes)),
        planner_(store, cache_),
        admin_(store, cache_, options.backup_dir),
        links_(MakeLinkService(backend_, links)) {}

  void AddTo(grpc::ServerBuilder& builder) override {
    builder.RegisterService(this);
    builder.RegisterService(links_.get());
    for (const auto& service : others_) builder.RegisterService(service.get());
  }

  void SetReady() override { backend_.ready = true; }

  void Forget(std::span<const uint64_t> sources) override {
    cache_.Forget(sources);
  }

  bool Busy() const override {
    return backend_.streams.used() + backend_.uploads.used() +
               backend_.links.used() >
           0;
  }

  std::vector<Metrics::Reading> Readings(bool with_names) const override {
    std::vector<Metrics::Reading> readings =
        RankReadings(admin_.ranks().ListActive(absl::Now()), with_names);
    auto add = [&](std::string_view name, std::string help, auto value) {
      readings.push_back({absl::StrCat("croupier_", name), std::move(help),
                          static_cast<double>(value)});
    };
    const PartitionCache::Stats cache = cache_.stats();
    add("cache_hits_total", "Partitions that a frame found in memory.",
        cache.hits);
    add("cache_misses_total", "Partitions that a frame waited for.",
        cache.misses);
    add("partition_loads_total", "Partitions read from disk.", cache.loads);
    add("cache_bytes", "Partitions and queued frames.", cache.bytes);
    add("cache_budget_bytes", "The --cache setting.", cache_.budget());
    add("window_demand_bytes", "What the windows in use would take whole.",
        usage_.Count().bytes);
    add("open_streams", "Open Stream and Get calls.", backend_.streams.used());
    const SegmentHost::Stats shared = segments_.stats();
    add("shared_streams", "The open streams that use shared memory.",
        shared.streams);
    add("shared_memory_bytes", "The size of all segments.", shared.bytes);
    add("shared_memory_budget_bytes", "The --shared-memory setting.",
        segments_.budget());
    add("open_appends", "Open Append and Select calls.",
        backend_.uploads.used());
    add("read_only", "1 on a replica.", store_.read_only());
    if (follower_ != nullptr) {
      const v1::ReplicaInfo replica = follower_->Describe();
      add("replica_lag_seconds",
          "The copy has all that the primary had committed so long ago.",
          replica.lag_seconds());
      add("replica_connected",
          "1 if the primary answered the last request, and accepted it.",
          replica.connected());
    }
    for (const auto& [name, value] : store_.database().Properties()) {
      add("rocksdb_" + absl::StrReplaceAll(name, {{"-", "_"}}),
          "RocksDB's " + name + ".", value);
    }
    return readings;
  }

 private:
#define CROUPIER_UNARY(Method, Request, Response, pool)       \
  Unary* Method(Context* context, const v1::Request* request, \
                v1::Response* response) override {            \
    return backend_.Run(pool, context, #Method, [=, this] {   \
      return admin_.Answer(*request, *response);              \
    });                                                       \
  }
  CROUPIER_UNARY(CreateDataset, CreateDatasetRequest, SourceInfo,
                 backend_.write_pool)
  CROUPIER_UNARY(ListSources, ListSourcesRequest, ListSourcesResponse,
                 backend_.quick_pool)
  CROUPIER_UNARY(DescribeSource, DescribeSourceRequest, SourceInfo,
                 PoolFor(*request))
  CROUPIER_UNARY(DeleteSource, DeleteSourceRequest, DeleteSourceResponse,
                 backend_.delete_pool)
  CROUPIER_UNARY(ListRuns, ListRunsRequest, ListRunsResponse,
                 backend_.frame_pool)
  CROUPIER_UNARY(DeleteRun, DeleteRunRequest, DeleteRunResponse,
                 backend_.QueueOfRun(request->run(), backend_.quick_pool))
  CROUPIER_UNARY(ListRanks, ListRanksRequest, ListRanksResponse,
                 backend_.quick_pool)
  CROUPIER_UNARY(Verify, VerifyRequest, VerifyResponse, verify_pool_)
  CROUPIER_UNARY(ListBackups, ListBackupsRequest, ListBackupsResponse,
                 backup_pool_)
#undef CROUPIER_UNARY

  Unary* CreateBackup(Context* context, const v1::CreateBackupRequest* request,
                      v1::BackupInfo* response) override {
    return backend_.Run(backup_pool_, context, "CreateBackup", [=, this] {
      return admin_.Answer(*request, *response, Backend::CancelOf(context));
    });
  }

  Unary* ReportProgress(Context* context, const v1::Progress* request,
                        v1::ReportProgressResponse* response) override {
    const bool stored = RunHistory::Wants(*request) && !store_.read_only();
    return backend_.Run(
        backend_.QueueOfRun(stored ? request->run() : "", backend_.quick_pool),
        context, "ReportProgress", [=, this]() -> absl::Status {
          CROUPIER_RETURN_IF_ERROR(admin_.Answer(*request, *response));
          return stored ? planner_.history().Advance(*request)
                        : absl::OkStatus();
        });
  }

  Unary* GetStats(Context* context, const v1::GetStatsRequest* /*request*/,
                  v1::Stats* response) override {
    return backend_.RunEvenIfEmpty(
        backend_.quick_pool, context, "GetStats", [this, response] {
          const PartitionCache::Stats stats = cache_.stats();
          response->set_cache_budget_bytes(cache_.budget());
          response->set_cache_bytes(stats.bytes);
          response->set_partition_loads(stats.loads);
          response->set_open_streams(backend_.streams.used());
          response->set_read_only(store_.read_only());
          response->add_features(kCurationFeature);
          response->set_server_id(planner_.server_id());
          const LoadMeter::Reading loads = cache_.loads();
          response->set_loaded_bytes(loads.bytes);
          response->set_busiest_second_bytes(loads.busiest_second_bytes);
          response->set_loads_under_way(loads.under_way);
          const SegmentHost::Stats shared = segments_.stats();
          response->set_shared_streams(shared.streams);
          response->set_shared_memory_bytes(shared.bytes);
          response->set_shared_memory_budget_bytes(segments_.budget());
          if (follower_ != nullptr) {
            v1::ReplicaStats more;
            *more.mutable_replica() = follower_->Describe();
            std::ignore = response->MergeFromString(more.SerializeAsString());
          }
          return absl::OkStatus();
        });
  }

  grpc::ServerBidiReactor<v1::AppendRequest, v1::AppendResponse>* Append(
      Context* context) override {
    return new AppendReactor(backend_.write_pool, backend_.uploads, store_,
                             segments_, backend_.EndOf(context, "Append"));
  }

  grpc::ServerWriteReactor<v1::GetResponse>* Get(
      Context* context, const v1::GetRequest* request) override {
    return backend_.Send<v1::GetResponse>(
        backend_.frame_pool, context, "Get", [this, request] {
          return GetFrames::Open(store_.catalog(), cache_, *request);
        });
  }

  grpc::ServerWriteReactor<v1::StreamResponse>* Stream(
      Context* context, const v1::StreamRequest* request) override {
    return backend_.Send<v1::StreamResponse>(
        backend_.QueueOfRun(request->run(), backend_.frame_pool), context,
        "Stream",
        [this, request]() -> absl::StatusOr<std::unique_ptr<StreamFrames>> {
          CROUPIER_ASSIGN_OR_RETURN(Planner::Opened opened,
                                    planner_.Open(*request));
          auto frames = std::make_unique<StreamFrames>(
              cache_, usage_, std::move(opened.plan), opened.leg);
          if (request->has_segment())
            frames->Share(segments_, request->segment(), backend_.frame_pool);
          return frames;
        });
  }

  ThreadPool& PoolFor(const v1::DescribeSourceRequest& request) {
    const auto source = store_.catalog().Find(request.source());
    return request.label_counts() && source.ok() &&
                   (*source)->kind() == v1::SourceInfo::SELECTION
               ? backend_.scan_pool
               : backend_.quick_pool;
  }

  Backend backend_;
  const Follower* const follower_;
  Store& store_ = backend_.store;
  PartitionCache& cache_ = backend_.cache;
  mutable WindowUsage usage_;
  SegmentHost segments_;
  Planner planner_;
  Admin admin_;
  const std::shared_ptr<grpc::Service> links_;
  const std::array<std::shared_ptr<grpc::Service>, 6> others_ = {
      MakeCuratorService(backend_),  MakeHistoryService(backend_, planner_),
      MakeSelectorService(backend_), MakeModynSelector(backend_),
      MakeModynStorage(backend_),    MakeReplicaService(backend_)};

  ThreadPool verify_pool_{1};
  ThreadPool backup_pool_{1};
};

}  // namespace

std::unique_ptr<Services> Services::Make(Store& store, Metrics& metrics,
                                         const Access& access,
                                         const Links& links,
                                         const Follower* follower,
                                         const ServerOptions& options) {
  return std::make_unique<Service>(store, metrics, access, links, follower,
                                   options);
}

}  // namespace croupier
