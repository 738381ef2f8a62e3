#include <array>

#include "absl/time/clock.h"
#include "engine/gather.h"
#include "proto/modyn_storage.grpc.pb.h"
#include "samples/schema.h"
#include "selector/draw.h"
#include "server/backend.h"
#include "server/modyn/converted_frames.h"
#include "server/modyn/services.h"
#include "server/streams/get_frames.h"
#include "server/streams/message_sink.h"
#include "storage/deletion.h"

namespace croupier {
namespace {

namespace wire = modyn::storage;
using Context = grpc::CallbackServerContext;
using Unary = grpc::ServerUnaryReactor;
template <typename Message>
using Frames = absl::StatusOr<std::unique_ptr<FrameSource<Message>>>;

constexpr int64_t kNoLabel = -1;

template <typename Message>
void FillKeysAndLabels(const v1::Samples& samples, Message& message) {
  *message.mutable_keys() = samples.keys();
  *message.mutable_labels() = samples.labels();
  message.mutable_labels()->Resize(samples.keys_size(), kNoLabel);
}

// For Modyn, a sample is the values of its fields, end to end.
void FillSamples(const v1::Schema& schema, const v1::Samples& samples,
                 wire::GetResponse& response) {
  FillKeysAndLabels(samples, response);
  for (int i = 0; i < samples.keys_size(); ++i) response.add_samples();
  for (int field = 0; field < schema.fields_size(); ++field) {
    const v1::Column& column = samples.fields(field);
    auto values = column.values().char_begin();
    for (int i = 0; i < samples.keys_size(); ++i) {
      const int64_t size = RowBytes(schema.fields(field)) *
                           (column.lengths().empty() ? 1 : column.lengths(i));
      if (size > 0)
        absl::AppendCordToString(absl::Cord::AdvanceAndRead(&values, size),
                                 response.mutable_samples(i));
    }
  }
}

// Sends the keys, labels and timestamps of `count` candidates, after the first
// `skip`.
template <typename Message>
class CandidateFrames : public FrameSource<Message> {
 public:
  CandidateFrames(PartitionCache& cache, Candidates candidates,
                  int64_t skip = 0, int64_t count = INT64_MAX)
      : cache_(cache),
        candidates_(std::move(candidates)),
        skip_(skip),
        left_(count) {}

  absl::StatusOr<std::optional<Frame<Message>>> Next() override {
    while (left_ > 0 && skip_ >= std::ssize(scan_.rows())) {
      skip_ -= std::ssize(scan_.rows());
      CROUPIER_ASSIGN_OR_RETURN(const bool more, scan_.Next());
      if (!more) left_ = 0;
    }
    if (left_ == 0) return std::nullopt;
    Frame<Message> frame;
    frame.samples =
        std::min({left_, std::ssize(scan_.rows()) - skip_, kMostKeys});
    std::vector<Place> places(frame.samples);
    for (Place& place : places) place.row = scan_.rows()[skip_++];
    left_ -= frame.samples;
    CROUPIER_ASSIGN_OR_RETURN(const auto pinned,
                              cache_.Pin(std::array{PartitionCache::NeedOf(
                                  view_, scan_.partition())}));
    v1::Samples samples;
    MessageSink sink(view_.columns->schema(), samples);
    frame.bytes = Gather({*view_.columns, pinned.partitions, places},
                         /*may_borrow=*/false, sink)
                      .bytes;
    sink.Finish(frame.samples);
    frame.charge = cache_.ChargeFrame(frame.bytes);
    if constexpr (kKeysAlone) {
      *frame.message.mutable_keys() = samples.keys();
    } else {
      FillKeysAndLabels(samples, frame.message);
      *frame.message.mutable_timestamps() = samples.timestamps();
      frame.message.mutable_timestamps()->Resize(samples.keys_size(), 0);
    }
    return frame;
  }

 private:
  static constexpr int64_t kMostKeys = 16 * kKiB;
  static constexpr bool kKeysAlone =
      std::is_same_v<Message, wire::GetDataPerWorkerResponse>;

  PartitionCache& cache_;
  const Candidates candidates_;
  const SourceView view_ = {
      candidates_.dataset,
      std::make_shared<ColumnSet>(candidates_.dataset->schema(), !kKeysAlone,
                                  !kKeysAlone, false, std::span<int>())};
  Scan scan_{candidates_, By::kNothing};
  // How many rows to pass over, counted from the first row of the scan's
  // current partition.
  int64_t skip_;
  int64_t left_;
};

class ModynStorage final : public wire::Storage::CallbackService {
 public:
  explicit ModynStorage(Backend& backend) : backend_(backend) {}

 private:
  grpc::ServerWriteReactor<wire::GetResponse>* Get(
      Context* context, const wire::GetRequest* request) override {
    return backend_.Send<wire::GetResponse>(
        backend_.frame_pool, context, "Get",
        [=, this]() -> Frames<wire::GetResponse> {
          CROUPIER_ASSIGN_OR_RETURN(
              const auto dataset,
              backend_.store.catalog().FindPartitioned(request->dataset_id()));
          if (request->keys_size() > kMaxModynGetKeys) {
            return OverLimit("the request has ", request->keys_size(),
                             " keys, and the limit is ", kMaxModynGetKeys);
          }
          std::vector<int64_t> samples(request->keys().begin(),
                                       request->keys().end());
          CROUPIER_RETURN_IF_ERROR(dataset->LookUp(samples));
          return std::make_unique<ConvertedFrames<wire::GetResponse>>(
              std::make_unique<GetFrames>(SampleReader(
                  backend_.cache,
                  {dataset, std::make_shared<ColumnSet>(dataset->schema())},
                  request->keys_size(),
                  [samples = std::move(samples)](int64_t i) {
                    return samples[i];
                  })),
              std::bind_front(FillSamples, dataset->schema()));
        });
  }

  grpc::ServerWriteReactor<wire::GetNewDataSinceResponse>* GetNewDataSince(
      Context* context, const wire::GetNewDataSinceRequest* request) override {
    return SendInterval<wire::GetNewDataSinceResponse>(
        context, "GetNewDataSince", request->dataset_id(), request->timestamp(),
        std::nullopt);
  }

  grpc::ServerWriteReactor<wire::GetDataInIntervalResponse>* GetDataInInterval(
      Context* context,
      const wire::GetDataInIntervalRequest* request) override {
    // Unlike Modyn's other ranges, this one includes its end.
    const int64_t last = request->end_timestamp();
    return SendInterval<wire::GetDataInIntervalResponse>(
        context, "GetDataInInterval", request->dataset_id(),
        request->start_timestamp(),
        last == INT64_MAX ? std::nullopt : std::optional(last + 1));
  }

  grpc::ServerWriteReactor<wire::GetDataPerWorkerResponse>* GetDataPerWorker(
      Context* context, const wire::GetDataPerWorkerRequest* request) override {
    using Response = wire::GetDataPerWorkerResponse;
    return backend_.Send<Response>(
        backend_.scan_pool, context, "GetDataPerWorker",
        [=, this]() -> Frames<Response> {
          CROUPIER_RETURN_IF_ERROR(CheckRange(
              "total workers", request->total_workers(), 1, INT32_MAX));
          CROUPIER_RETURN_IF_ERROR(CheckRange("worker", request->worker_id(), 0,
                                              request->total_workers() - 1));
          CROUPIER_ASSIGN_OR_RETURN(const Candidates candidates,
                                    CandidatesOf(context, *request));
          CROUPIER_ASSIGN_OR_RETURN(const Counts counts,
                                    Count(candidates, By::kNothing));
          const auto [skip, count] = SliceOf(
              Total(counts), request->worker_id(), request->total_workers());
          return std::make_unique<CandidateFrames<Response>>(
              backend_.cache, candidates, skip, count);
        });
  }

  Unary* GetDatasetSize(Context* context,
                        const wire::GetDatasetSizeRequest* request,
                        wire::GetDatasetSizeResponse* response) override {
    return backend_.Run(backend_.scan_pool, context, "GetDatasetSize",
                        [=, this]() -> absl::Status {
                          const absl::StatusOr<Candidates> candidates =
                              CandidatesOf(context, *request);
                          if (!candidates.ok()) return absl::OkStatus();
                          CROUPIER_ASSIGN_OR_RETURN(
                              const Counts counts,
                              Count(*candidates, By::kNothing));
                          response->set_success(true);
                          response->set_num_keys(Total(counts));
                          return absl::OkStatus();
                        });
  }

  Unary* CheckAvailability(Context* context,
                           const wire::DatasetAvailableRequest* request,
                           wire::DatasetAvailableResponse* response) override {
    return backend_.Run(
        backend_.quick_pool, context, "CheckAvailability", [=, this] {
          response->set_available(
              backend_.store.catalog().Find(request->dataset_id()).ok());
          return absl::OkStatus();
        });
  }

  Unary* GetCurrentTimestamp(
      Context* context, const wire::GetCurrentTimestampRequest* /*request*/,
      wire::GetCurrentTimestampResponse* response) override {
    return backend_.Run(
        backend_.quick_pool, context, "GetCurrentTimestamp", [=] {
          response->set_timestamp(absl::ToUnixSeconds(absl::Now()));
          return absl::OkStatus();
        });
  }

  Unary* DeleteDataset(Context* context,
                       const wire::DatasetAvailableRequest* request,
                       wire::DeleteDatasetResponse* response) override {
    return backend_.Run(
        backend_.delete_pool, context, "DeleteDataset", [=, this] {
          const auto ids = DeleteSource(backend_.store, request->dataset_id());
          response->set_success(ids.ok());
          if (ids.ok()) backend_.cache.Forget(*ids);
          return absl::IsNotFound(ids.status()) ? absl::OkStatus()
                                                : ids.status();
        });
  }

  Unary* DeleteData(Context* context,
                    const wire::DeleteDataRequest* /*request*/,
                    wire::DeleteDataResponse* /*response*/) override {
    return backend_.Run(backend_.quick_pool, context, "DeleteData", [] {
      return Conflict(
          "samples cannot be deleted from a dataset, since cursors and "
          "selections count on their places: `croupier select --except-keys` "
          "leaves them out");
    });
  }

  absl::StatusOr<Candidates> CandidatesOf(Context* context,
                                          const std::string& name,
                                          std::optional<int64_t> since,
                                          std::optional<int64_t> until) const {
    CROUPIER_ASSIGN_OR_RETURN(const auto dataset,
                              backend_.store.catalog().FindPartitioned(name));
    return Candidates{.store = &backend_.store,
                      .dataset = dataset,
                      .end = dataset->samples(),
                      .since = since,
                      .until = until,
                      .cancelled = Backend::CancelOf(context)};
  }

  template <typename Request>
  absl::StatusOr<Candidates> CandidatesOf(Context* context,
                                          const Request& request) const {
    return CandidatesOf(
        context, request.dataset_id(),
        request.has_start_timestamp() ? std::optional(request.start_timestamp())
                                      : std::nullopt,
        request.has_end_timestamp() ? std::optional(request.end_timestamp())
                                    : std::nullopt);
  }

  template <typename Response>
  grpc::ServerWriteReactor<Response>* SendInterval(
      Context* context, std::string_view method, const std::string& name,
      int64_t since, std::optional<int64_t> until) {
    return backend_.Send<Response>(
        backend_.scan_pool, context, method, [=, this]() -> Frames<Response> {
          CROUPIER_ASSIGN_OR_RETURN(Candidates candidates,
                                    CandidatesOf(context, name, since, until));
          return std::make_unique<CandidateFrames<Response>>(
              backend_.cache, std::move(candidates));
        });
  }

  Backend& backend_;
};

}  // namespace

std::shared_ptr<grpc::Service> MakeModynStorage(Backend& backend) {
  return std::make_shared<ModynStorage>(backend);
}

}  // namespace croupier
