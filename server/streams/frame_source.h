#ifndef CROUPIER_SERVER_STREAMS_FRAME_SOURCE_H_
#define CROUPIER_SERVER_STREAMS_FRAME_SOURCE_H_

#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "engine/partition_cache.h"

namespace croupier {

// A message in which samples leave the server.
template <typename Message>
struct Frame {
  Message message;
  // Counts the frame against the cache's budget until it has been sent.
  PartitionCache::Hold charge;
  // These two are for the metrics.
  int64_t samples = 0;
  int64_t bytes = 0;
};

// Makes the frames of one call.
template <typename Message>
class FrameSource {
 public:
  virtual ~FrameSource() = default;

  // Returns nothing after the last frame. May block on the disk.
  virtual absl::StatusOr<std::optional<Frame<Message>>> Next() = 0;
};

}  // namespace croupier

#endif  // CROUPIER_SERVER_STREAMS_FRAME_SOURCE_H_
