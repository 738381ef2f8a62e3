#ifndef CROUPIER_SERVER_STREAMS_LOOKUP_FRAMES_H_
#define CROUPIER_SERVER_STREAMS_LOOKUP_FRAMES_H_

#include <functional>
#include <memory>

#include "absl/status/statusor.h"
#include "engine/framer.h"
#include "proto/croupier.pb.h"
#include "storage/store.h"

namespace croupier {

// The frames of a Get call. It fails before any is sent if a key is missing.
absl::StatusOr<std::unique_ptr<FrameSource<v1::GetResponse>>> MakeLookupFrames(
    const Store& store, PartitionCache& cache, const v1::GetRequest& request);

// The frames of `count` samples, whose numbers `sample_at` gives.
std::unique_ptr<FrameSource<v1::GetResponse>> MakeSampleFrames(
    PartitionCache& cache, const DatasetView& view, int64_t count,
    std::function<int64_t(int64_t)> sample_at, int64_t most_bytes = INT64_MAX);

}  // namespace croupier

#endif  // CROUPIER_SERVER_STREAMS_LOOKUP_FRAMES_H_
