#ifndef CROUPIER_ENGINE_FRAMER_H_
#define CROUPIER_ENGINE_FRAMER_H_

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "engine/gather.h"
#include "engine/partition_cache.h"
#include "engine/sink.h"

namespace croupier {

// The samples that may go into a frame, and the partitions that must be in
// memory for them.
struct Located {
  // `needs` and `origins` have an entry for each slot that `places` uses.
  std::vector<PartitionCache::Need> needs;
  std::vector<Origin> origins;
  std::vector<Place> places;
};

// Describes what has been put into a sink. A frame has whole samples, or one
// piece of a sample that is too large for a frame.
struct Filled {
  // These count the samples that start in this frame, and those that end in it.
  int64_t started = 0;
  int64_t finished = 0;
  int64_t bytes = 0;
  // How many of the offered samples are done with. In a pool this exceeds
  // `finished` by those that other members send.
  int64_t covered = 0;
  // Counts the frame against the cache's budget. Keep it until the sink's
  // memory has been freed.
  PartitionCache::Hold charge;
};

// Locating a sample takes memory, so a frame has only so many samples. The
// higher limit is for a frame that is one batch.
inline constexpr int64_t kMostFrameSamples = int64_t{1} << 17;
inline constexpr int64_t kMostUnitSamples = int64_t{1} << 20;
inline constexpr int64_t kLeastFrameBytes = int64_t{16} * 1024;

// Returns the mean number of bytes that a sample of `source` takes in a frame.
int64_t MeanFrameBytes(const Source& source, const ColumnSet& columns);

// Fills one call's frames. The frames shrink as the frames of all calls use up
// their part of the cache's budget, so stalled readers cannot exhaust it. Not
// thread-safe.
class Framer {
 public:
  Framer(PartitionCache& cache, const Source& source,
         std::shared_ptr<const ColumnSet> columns);

  int64_t mean_bytes() const { return mean_bytes_; }
  // Returns whether a sample is on its way out in pieces.
  bool in_pieces() const { return piece_offset_ > 0; }

  // Returns about how many samples the next frame holds in `sink`, but at least
  // one. A sink of a fixed size may take a whole `unit` of small samples where
  // a frame would otherwise have fewer.
  int64_t Capacity(const Sink& sink, int64_t unit = 1) const;

  // Puts leading samples of `located` into `sink`: a multiple of `unit`, if
  // that many fit. While the first sample is going out in pieces none finishes,
  // and the next call must offer that sample first again. May block on the
  // disk.
  absl::StatusOr<Filled> Fill(Located located, int64_t unit, Sink& sink);

  // Like Fill, but puts in only the samples that are not elsewhere, and sets
  // `indices` to where those that start in the frame are in `located`. What the
  // frame covers, with the other members' samples, is a multiple of `unit` if
  // that much fits.
  absl::StatusOr<Filled> FillShare(Located located, int64_t unit, Sink& sink,
                                   std::vector<uint32_t>& indices);

 private:
  // `shorten` is given how many samples fit, and returns how many to take.
  absl::StatusOr<Filled> FillWith(Located located, Sink& sink,
                                  absl::FunctionRef<int64_t(int64_t)> shorten);
  int64_t TargetBytes(const Sink& sink) const;

  PartitionCache& cache_;
  const std::shared_ptr<const ColumnSet> columns_;
  const int64_t mean_bytes_;
  // No frame has a partition whose files had changed by this time.
  const Watch::Time opened_ = Watch::Now();
  // The number of bytes already sent of a sample that is going out in pieces.
  int64_t piece_offset_ = 0;
};

// Drops the needs that no place uses. It also drops all places from the first
// one whose partition would take the total cost past `budget`. The first place
// always stays.
void KeepWithin(int64_t budget, Located& located);

}  // namespace croupier

#endif  // CROUPIER_ENGINE_FRAMER_H_
