// Making frames: the messages in which samples leave the server.

#ifndef CROUPIER_ENGINE_FRAMER_H_
#define CROUPIER_ENGINE_FRAMER_H_

#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "engine/partition_cache.h"
#include "order/walker.h"
#include "proto/samples.pb.h"

namespace croupier {

template <typename Message>
struct Frame {
  Message message;
  // Counts the frame against the cache's budget until it has been sent.
  PartitionCache::Hold charge;
  // For the metrics.
  int64_t samples = 0;
  int64_t bytes = 0;
};

// The frames of one call.
template <typename Message>
class FrameSource {
 public:
  virtual ~FrameSource() = default;

  // May block on the disk. Empty after the last frame.
  virtual absl::StatusOr<std::optional<Frame<Message>>> Next() = 0;
};

// Fills one call's frames. They shrink as the frames of all calls use up their
// part of the cache's budget, so stalled readers cannot exhaust it.
class Framer {
 public:
  Framer(PartitionCache& cache, DatasetView view);

  int64_t mean_bytes() const { return mean_bytes_; }
  // About how many samples the next frame holds; at least one.
  int64_t Capacity() const;

  // Puts leading samples of `picks` into `out`: a multiple of `unit`, if that
  // many fit. Returns how many it completed. That is 0 while the first sample
  // is going out in pieces, and the next call must then offer it first again.
  absl::StatusOr<int64_t> Fill(const Picks& picks, int64_t unit,
                               v1::Samples& out, PartitionCache::Hold& charge);

  // The same from partitions that are pinned already. `places` is not empty.
  int64_t Fill(const PartitionCache::Pinned& pinned,
               std::span<const Place> places, int64_t unit, v1::Samples& out,
               PartitionCache::Hold& charge);

 private:
  int64_t TargetBytes() const;

  PartitionCache& cache_;
  const DatasetView view_;
  const int64_t mean_bytes_;
  // How much of a sample that is going out in pieces has gone.
  int64_t piece_offset_ = 0;
};

// The mean size of the view's samples.
int64_t MeanSampleBytes(const DatasetView& view);

}  // namespace croupier

#endif  // CROUPIER_ENGINE_FRAMER_H_
