#ifndef CROUPIER_ENGINE_LOCATOR_H_
#define CROUPIER_ENGINE_LOCATOR_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "engine/excerpts.h"
#include "engine/framer.h"
#include "engine/read_ahead.h"
#include "engine/stream_plan.h"
#include "engine/window_usage.h"
#include "order/walker.h"

namespace croupier {

// Finds the partitions and rows that stand at one stream's positions, and has
// the cache read ahead of them. Every kind of source takes this one path. Not
// thread-safe.
class Locator {
 public:
  // `plan` must outlive the locator. The stream needs no position from `end`
  // on. If `end` is INT64_MAX, the stream is expected to go on into the next
  // epoch.
  Locator(PartitionCache& cache, WindowUsage& usage, const StreamPlan& plan,
          int64_t end);

  // Returns where the samples at the leading `positions` are: all of them,
  // unless an excerpt ends among them. The result is valid until the next call.
  // In a pool it has the samples of other members too, whose needs say so.
  Located Locate(std::vector<int64_t> positions, bool read_ahead,
                 const Helpers& helpers = {});

  // Has the cache start to read the samples at `positions` that lie in parts
  // which are read by row.
  void ReadRowsAhead(std::span<const int64_t> positions);

 private:
  // What a stream needs to read windows that are not tiny.
  struct WindowReading {
    Excerpts excerpts;
    ReadAhead read_ahead;
  };

  // The stream's state in one pass of one part. It is small, since a mixture
  // may have a thousand parts and a job thousands of streams.
  struct Lane {
    SourceOrder::Pass pass;
    Walker walker;
    // This is made with the first frame that starts in the pass and needs it.
    std::unique_ptr<WindowReading> reading;
  };

  Lane& LaneAt(int part, int64_t draw);

  // Adds to `needs` what a part's draws need, and returns their places, with
  // slots that count from the first need added. It overwrites the draws.
  std::vector<Place> LocateDraws(int part, std::span<int64_t> draws,
                                 bool read_ahead,
                                 std::vector<PartitionCache::Need>& needs);

  // Like LocateDraws, for a part that is read by row.
  std::vector<Place> LocateRows(int part, std::span<int64_t> draws,
                                std::vector<PartitionCache::Need>& needs);

  // Tells the lane's excerpts and read-ahead that a frame starts at `position`
  // of its pass. Returns whether the frame must come from an excerpt.
  bool Advance(int part, Lane& lane, int64_t position, bool read_ahead);

  // Replaces `picks` by those of the leading draws that lie in one pass.
  void PickInPass(int part, std::span<int64_t> draws, Picks& picks);

  PartitionCache& cache_;
  WindowUsage& usage_;
  const StreamPlan& plan_;
  const int64_t end_;
  // The helpers of the present call of Locate.
  Helpers helpers_;
  // There is a lane for each part.
  std::vector<std::optional<Lane>> lanes_;
};

}  // namespace croupier

#endif  // CROUPIER_ENGINE_LOCATOR_H_
