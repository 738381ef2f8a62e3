#ifndef CROUPIER_ENGINE_BATCH_READER_H_
#define CROUPIER_ENGINE_BATCH_READER_H_

#include <cstdint>
#include <optional>

#include "engine/excerpts.h"
#include "engine/framer.h"
#include "engine/locator.h"
#include "engine/read_ahead.h"
#include "order/walker.h"
#include "proto/croupier.pb.h"
#include "server/streams/planner.h"

namespace croupier {

// The frames of a Stream call: a header, then one worker's batches.
class EpochFrames : public FrameSource<v1::StreamResponse> {
 public:
  EpochFrames(PartitionCache& cache, Demand& demand, StreamPlan plan);

  absl::StatusOr<std::optional<Frame<v1::StreamResponse>>> Next() override;

 private:
  void FillHeader(v1::StreamHeader& header) const;
  // The positions to offer the framer: whole batches, or a part of one.
  std::vector<int64_t> NextPositions(const Hand& hand) const;
  // Returns how many samples it completed.
  absl::StatusOr<int64_t> FillSamples(std::vector<int64_t> positions,
                                      int64_t unit,
                                      Frame<v1::StreamResponse>& frame);
  absl::Status FillBatches(Frame<v1::StreamResponse>& frame);

  PartitionCache& cache_;
  const StreamPlan plan_;
  Framer framer_;
  // For a mixture. The three after it are for any other source.
  std::optional<Mixer> mixer_;
  Walker walker_;
  ReadAhead read_ahead_;
  Excerpts excerpts_;

  bool header_sent_ = false;
  // The batches that are complete, and what has gone of the next.
  int64_t batches_sent_ = 0;
  int64_t samples_sent_ = 0;
  int64_t bytes_sent_ = 0;
};

}  // namespace croupier

#endif  // CROUPIER_ENGINE_BATCH_READER_H_
