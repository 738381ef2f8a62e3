#include "order/missed_source.h"

#include <algorithm>
#include <cstdint>

#include "order/split_mix.h"

namespace croupier {
namespace {

// A rank misses a source only if it could expect this many of its draws.
constexpr int64_t kLeastExpected = 4;
// The epoch's tail is cut differently, and may give the rank a few draws. They
// do not count if the rank could expect this many times more.
constexpr int64_t kTailFactor = 16;
// The search ends when a fair deal would have given this many hits. The chance
// that it gives none is e^-20.
constexpr int64_t kFairHits = 20;
// No further source is examined after the first number of probes, and a search
// is given up after the second.
constexpr int64_t kUsualProbes = 1024;
constexpr int64_t kMostProbes = int64_t{1} << 17;

// Looks for the sources' draws in one rank's batches of a whole epoch.
class Search {
 public:
  Search(const Interleave& interleave, const Deal& deal)
      : interleave_(interleave),
        deal_(deal),
        ranks_(deal.seat().world_size),
        global_batch_(ranks_ * deal.seat().batch_size) {}

  bool tired() const { return probes_ >= kUsualProbes; }

  bool Misses(int source) {
    const int64_t expected = interleave_.Count(source) / ranks_;
    if (expected < kLeastExpected || MayBeInFullSteps(source)) return false;
    // Draws that lie within a few steps, as after a late change of weights, are
    // no pattern.
    const int64_t span =
        interleave_.PositionOf(source, interleave_.Count(source) - 1) -
        interleave_.PositionOf(source, 0);
    return span >= (kLeastExpected - 1) * global_batch_ &&
           InTail(source) * kTailFactor <= expected;
  }

 private:
  int64_t CountIn(int source, int64_t begin, int64_t size) const {
    return interleave_.CountBefore(source, begin + size) -
           interleave_.CountBefore(source, begin);
  }

  // Probes all of a source's draws if they are few, and otherwise random ones.
  bool MayBeInFullSteps(int source) {
    const int64_t count = interleave_.Count(source);
    const int64_t enough = kFairHits * ranks_;
    const bool all = count <= enough;
    // Each miss adds the number of ranks that a fair deal would have hit.
    for (int64_t i = 0, missed = 0; all ? i < count : missed < enough; ++i) {
      if (++probes_ > kMostProbes) return true;
      const int64_t position = interleave_.PositionOf(
          source, all ? i : static_cast<int64_t>(SplitMix(source, i) % count));
      const int64_t step = position / global_batch_;
      if (step >= deal_.full_steps()) continue;
      const Hand hand = deal_.HandAt(step);
      if (position >= hand.begin && position < hand.begin + hand.size)
        return true;
      if (count <= deal_.steps()) {
        ++missed;
        continue;
      }
      // A step has several of the draws, so one look at the batch tries them
      // all.
      if (CountIn(source, hand.begin, hand.size) > 0) return true;
      missed += std::min(CountIn(source, step * global_batch_, global_batch_),
                         ranks_);
    }
    return false;
  }

  int64_t InTail(int source) const {
    if (deal_.steps() == deal_.full_steps()) return 0;
    const Hand hand = deal_.HandAt(deal_.full_steps());
    const int64_t length = deal_.start().length;
    return CountIn(source, std::min(hand.begin, length),
                   hand.size - hand.padding) +
           CountIn(source, std::max<int64_t>(hand.begin - length, 0),
                   hand.padding);
  }

  const Interleave& interleave_;
  const Deal& deal_;
  const int64_t ranks_;
  const int64_t global_batch_;
  int64_t probes_ = 0;
};

}  // namespace

std::optional<int> FindMissedSource(const Interleave& interleave, int sources,
                                    const Deal& deal) {
  if (sources == 1 || deal.seat().world_size == 1 || interleave.shuffled())
    return std::nullopt;
  const absl::StatusOr<Deal> whole =
      Deal::Resume({.length = deal.start().length}, deal.seat());
  if (!whole.ok() || whole->full_steps() < kLeastExpected) return std::nullopt;
  Search search(interleave, *whole);
  for (int source = 0; source < sources && !search.tired(); ++source) {
    if (search.Misses(source)) return source;
  }
  return std::nullopt;
}

}  // namespace croupier
