// Chooses among candidates in bounded memory. One pass counts them, a Draw says
// how many to take with each value, and a last pass takes them.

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

// Counts the candidates that have each value. Fails with RESOURCE_EXHAUSTED if
// there are more than `most` different values. It reads nothing if `by` is
// kNothing and the candidates have no filter.
absl::StatusOr<Counts> Count(const Candidates& candidates, By by,
                             int64_t most = kMaxGroups);
int64_t Total(const Counts& counts);

// Says which of the candidates to take. By default it takes all of them.
struct Draw {
  enum class Pick : uint8_t { kUniform, kFirst, kLast };

  // Says how many samples have one value, and which of them to take.
  struct Share {
    int64_t have = 0;
    int64_t take = 0;
    Pick pick = Pick::kUniform;
    // Each of the samples is also taken this many times for certain.
    int64_t copies = 0;
  };

  // Says which samples count as used after the draw. kAdd and kRestart need
  // By::kUse.
  enum class Memory : uint8_t {
    kNone,
    kAdd,      // What was used, and what is taken.
    kRestart,  // Only what was used and is taken again.
  };

  By by = By::kNothing;
  // If there is a pivot, each value counts only as -1, 0 or 1, for below, at or
  // above the pivot.
  std::optional<int64_t> pivot;
  std::optional<std::map<int64_t, Share>> shares;
  Memory memory = Memory::kNone;
};

using Shares = std::map<int64_t, Draw::Share>;

// Each of these four draws takes `size` samples, or all if there are no more
// than that.
absl::StatusOr<Draw> DrawUniform(const Candidates& candidates, int64_t size);
// These two order the samples by timestamp, and then in order of ingest.
absl::StatusOr<Draw> DrawOldest(const Candidates& candidates, int64_t size);
absl::StatusOr<Draw> DrawNewest(const Candidates& candidates, int64_t size);
// Takes the highest scores. Among equal scores, it prefers the samples that
// were ingested last.
absl::StatusOr<Draw> DrawTop(const Candidates& candidates, int64_t size);

enum class Fairness : uint8_t {
  kEqual,     // Takes as many of each value as of the rarest.
  kLevel,     // What rare values cannot fill goes to the others, evenly.
  kToppedUp,  // Like kLevel, and a remainder goes to some of the others, at
              // random.
};

// Draws at most `size` samples in all, shared out among the values that
// `counts` has.
Draw DrawFair(By by, const Counts& counts, int64_t size, Fairness fairness,
              uint64_t seed);

// Makes the pass that adds the drawn samples to `writer`. The same seed takes
// the same samples.
absl::Status Take(const Candidates& candidates, const Draw& draw, uint64_t seed,
                  SelectionWriter& writer);

}  // namespace croupier

#endif  // CROUPIER_SELECTOR_DRAW_H_
