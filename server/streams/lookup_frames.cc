#include "server/streams/lookup_frames.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "base/limits.h"
#include "base/status.h"
#include "samples/pieces.h"
#include "server/streams/view.h"

namespace croupier {
namespace {

// Scattered keys each need a partition of their own. A frame takes few, so that
// it does not push the streams' windows out of the cache all at once.
constexpr size_t kMostPartitions = 32;

absl::Status TooMany(int64_t keys) {
  return OverLimit(keys, " keys are too many: the limit is ", kMaxGetKeys,
                   " keys and ", FormatBytes(kMaxBatchBytes));
}

class LookupFrames : public FrameSource<v1::GetResponse> {
 public:
  LookupFrames(PartitionCache& cache, const DatasetView& view, int64_t count,
               std::function<int64_t(int64_t)> sample_at, int64_t most_bytes)
      : view_(view),
        framer_(cache, view),
        count_(count),
        sample_at_(std::move(sample_at)),
        most_bytes_(most_bytes) {}

  absl::StatusOr<std::optional<Frame<v1::GetResponse>>> Next() override {
    if (started_ && sent_ == count_) return std::nullopt;
    CROUPIER_RETURN_IF_ERROR(view_.dataset->CheckExists());
    Frame<v1::GetResponse> frame;
    if (!std::exchange(started_, true)) {
      *frame.message.mutable_schema() = view_.columns->schema();
    }
    v1::Samples& out = *frame.message.mutable_samples();
    CROUPIER_ASSIGN_OR_RETURN(const int64_t count,
                              framer_.Fill(NextPicks(), 1, out, frame.charge));
    sent_ += frame.samples = count;
    bytes_sent_ += frame.bytes = PayloadBytes(out);
    if (bytes_sent_ > most_bytes_) return TooMany(count_);
    out.set_more(sent_ < count_);
    return frame;
  }

 private:
  Picks NextPicks() const {
    const Dataset& dataset = *view_.dataset;
    const int64_t end = std::min(count_, sent_ + framer_.Capacity());
    Picks picks;
    absl::flat_hash_map<int64_t, uint32_t> slots;
    for (int64_t i = sent_; i < end; ++i) {
      const int64_t sample = sample_at_(i);
      const int64_t partition = dataset.PartitionOf(sample);
      auto [slot, added] = slots.emplace(partition, slots.size());
      if (slots.size() > kMostPartitions) break;
      if (added) picks.partitions.push_back(partition);
      picks.places.push_back(
          {slot->second,
           static_cast<uint32_t>(sample - dataset.Start(partition))});
    }
    return picks;
  }

  const DatasetView view_;
  Framer framer_;
  const int64_t count_;
  const std::function<int64_t(int64_t)> sample_at_;
  const int64_t most_bytes_;
  bool started_ = false;
  int64_t sent_ = 0;
  int64_t bytes_sent_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<FrameSource<v1::GetResponse>>> MakeLookupFrames(
    const Store& store, PartitionCache& cache, const v1::GetRequest& request) {
  CROUPIER_ASSIGN_OR_RETURN(auto dataset,
                            store.catalog().Find(request.source()));
  CROUPIER_ASSIGN_OR_RETURN(DatasetView view, RequestedView(dataset, request));
  if (request.keys_size() > kMaxGetKeys ||
      request.keys_size() * MeanSampleBytes(view) > kMaxBatchBytes) {
    return TooMany(request.keys_size());
  }
  std::vector<int64_t> samples(request.keys().begin(), request.keys().end());
  CROUPIER_RETURN_IF_ERROR(store.LookUp(*dataset, samples));
  return MakeSampleFrames(
      cache, view, request.keys_size(),
      [samples = std::move(samples)](int64_t i) { return samples[i]; },
      kMaxBatchBytes);
}

std::unique_ptr<FrameSource<v1::GetResponse>> MakeSampleFrames(
    PartitionCache& cache, const DatasetView& view, int64_t count,
    std::function<int64_t(int64_t)> sample_at, int64_t most_bytes) {
  return std::make_unique<LookupFrames>(cache, view, count,
                                        std::move(sample_at), most_bytes);
}

}  // namespace croupier
