#ifndef CROUPIER_SERVER_STREAMS_GET_FRAMES_H_
#define CROUPIER_SERVER_STREAMS_GET_FRAMES_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "absl/status/statusor.h"
#include "engine/sample_reader.h"
#include "proto/croupier.pb.h"
#include "server/streams/frame_source.h"
#include "storage/catalog.h"

namespace croupier {

// The frames of a Get call. The first has the schema.
class GetFrames final : public FrameSource<v1::GetResponse> {
 public:
  // Fails before any frame is made if a key is missing.
  static absl::StatusOr<std::unique_ptr<GetFrames>> Open(
      const Catalog& catalog, PartitionCache& cache,
      const v1::GetRequest& request);

  // Next fails once the frames add up to more than `most_bytes`.
  explicit GetFrames(SampleReader reader, int64_t most_bytes = INT64_MAX)
      : reader_(std::move(reader)), bytes_left_(most_bytes) {}

  absl::StatusOr<std::optional<Frame<v1::GetResponse>>> Next() override;

 private:
  SampleReader reader_;
  int64_t bytes_left_;
  bool started_ = false;
};

}  // namespace croupier

#endif  // CROUPIER_SERVER_STREAMS_GET_FRAMES_H_
