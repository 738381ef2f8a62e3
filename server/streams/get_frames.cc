#include "server/streams/get_frames.h"

#include <vector>

#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "server/streams/message_sink.h"
#include "sources/requested_columns.h"

namespace croupier {
namespace {

absl::Status TooMany(int64_t keys) {
  return OverLimit(keys, " keys are too many: the limit is ", kMaxGetKeys,
                   " keys and ", FormatBytes(kMaxBatchBytes));
}

}  // namespace

absl::StatusOr<std::unique_ptr<GetFrames>> GetFrames::Open(
    const Catalog& catalog, PartitionCache& cache,
    const v1::GetRequest& request) {
  CROUPIER_ASSIGN_OR_RETURN(const auto source,
                            catalog.FindPartitioned(request.source()));
  CROUPIER_ASSIGN_OR_RETURN(const auto columns,
                            RequestedColumns(*source, request));
  const int64_t count = request.keys_size();
  if (count > kMaxGetKeys ||
      count * source->MeanSampleBytes(*columns) > kMaxBatchBytes)
    return TooMany(count);
  std::vector<int64_t> samples(request.keys().begin(), request.keys().end());
  CROUPIER_RETURN_IF_ERROR(source->LookUp(samples));
  return std::make_unique<GetFrames>(
      SampleReader(
          cache, {source, columns}, count,
          [samples = std::move(samples)](int64_t i) { return samples[i]; }),
      kMaxBatchBytes);
}

absl::StatusOr<std::optional<Frame<v1::GetResponse>>> GetFrames::Next() {
  if (started_ && reader_.done()) return std::nullopt;
  const v1::Schema& schema = reader_.view().columns->schema();
  Frame<v1::GetResponse> frame;
  if (!std::exchange(started_, true)) *frame.message.mutable_schema() = schema;
  v1::Samples& samples = *frame.message.mutable_samples();
  MessageSink sink(schema, samples);
  CROUPIER_ASSIGN_OR_RETURN(Filled filled, reader_.Next(sink));
  bytes_left_ -= filled.bytes;
  if (bytes_left_ < 0) return TooMany(reader_.count());
  sink.Finish(filled.started);
  samples.set_more(!reader_.done());
  frame.charge = std::move(filled.charge);
  frame.samples = filled.finished;
  frame.bytes = filled.bytes;
  return frame;
}

}  // namespace croupier
