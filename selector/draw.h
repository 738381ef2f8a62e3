// Choosing from a candidates in bounded memory: a pass counts, a few numbers
// say how many to take of each kind, and a last pass takes them.

#ifndef CROUPIER_SELECTOR_DRAW_H_
#define CROUPIER_SELECTOR_DRAW_H_

#include <cstdint>
#include <map>
#include <optional>

#include "absl/status/statusor.h"
#include "base/limits.h"
#include "selector/scan.h"
#include "storage/selections/selection_writer.h"

namespace croupier {

// How many samples have each value.
using Counts = std::map<int64_t, int64_t>;

// RESOURCE_EXHAUSTED past `most` values. It makes no pass for By::kNothing on a
// candidates with no filter.
absl::StatusOr<Counts> Count(const Candidates& candidates, By by,
                             int64_t most = kMaxGroups);
int64_t Total(const Counts& counts);

// Which of a candidates's samples to take. By default, all.
struct Draw {
  enum class Pick : uint8_t { kUniform, kFirst, kLast };

  // Of the samples that have one value.
  struct Share {
    int64_t have = 0;
    int64_t take = 0;
    Pick pick = Pick::kUniform;
  };

  // What counts as used afterwards. The last two need By::kUse.
  enum class Memory : uint8_t {
    kNone,
    kAdd,      // What was used, and what is taken.
    kRestart,  // Only what was used and is taken again.
  };

  By by = By::kNothing;
  // With it, a value counts only as -1, 0 or 1: below, at or above the pivot.
  std::optional<int64_t> pivot;
  std::optional<std::map<int64_t, Share>> shares;
  Memory memory = Memory::kNone;
};

using Shares = std::map<int64_t, Draw::Share>;

// Each takes `size` samples, or all if there are no more.
absl::StatusOr<Draw> DrawUniform(const Candidates& candidates, int64_t size);
// By timestamp, and then in order of ingest.
absl::StatusOr<Draw> DrawOldest(const Candidates& candidates, int64_t size);
absl::StatusOr<Draw> DrawNewest(const Candidates& candidates, int64_t size);
// By score, and then the latest ingested.
absl::StatusOr<Draw> DrawTop(const Candidates& candidates, int64_t size);

enum class Fairness : uint8_t {
  kEqual,     // As many of each value as of the rarest.
  kLevel,     // What rare values cannot fill goes to the others, evenly.
  kToppedUp,  // And what does not divide evenly goes to some of those, at
              // random.
};

// At most `size` in all, shared out among the values that `counts` has.
Draw DrawFair(By by, const Counts& counts, int64_t size, Fairness fairness,
              uint64_t seed);

// Makes the pass that takes them. The same seed takes the same samples.
absl::Status Take(const Candidates& candidates, const Draw& draw, uint64_t seed,
                  SelectionWriter& writer);

}  // namespace croupier

#endif  // CROUPIER_SELECTOR_DRAW_H_
