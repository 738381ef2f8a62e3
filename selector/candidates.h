// What a scan looks at, and what it gives.

#ifndef CROUPIER_SELECTOR_CANDIDATES_H_
#define CROUPIER_SELECTOR_CANDIDATES_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "absl/container/flat_hash_set.h"
#include "selector/filter/filter.h"
#include "selector/group_column.h"
#include "storage/rocks/sorter.h"
#include "storage/store.h"

namespace croupier {

class PassedRows;

// The samples that may be selected: those of a range that pass every test.
struct Candidates {
  // A split passes the values whose hash, as a fraction, lies in [from, to).
  struct Split {
    double from;
    double to;
    uint64_t seed;
    GroupColumn by;
  };

  const Store* store = nullptr;
  // A dataset, a selection or an annotation.
  std::shared_ptr<const PartitionedSource> dataset;
  // The range has the samples [first, end), numbered as in `dataset`.
  int64_t first = 0;
  int64_t end = 0;

  std::optional<int64_t> since;
  std::optional<int64_t> until;
  std::optional<absl::flat_hash_set<int64_t>> labels;
  std::optional<Split> split;
  std::shared_ptr<const Filter> where;
  // `only` lists the samples to keep, and `except` those to leave out. Each
  // record starts with the number of a key's first sample, and stands for all
  // of its samples. In `only`, the key and the bits of its weight follow.
  std::shared_ptr<const Sorter> only;
  bool only_has_weights = false;
  std::shared_ptr<const Sorter> except;

  // Samples that have no score do not pass, unless there is a default.
  std::shared_ptr<ScoreReader> scores;
  std::optional<float> default_score;

  // The column for By::kGroup.
  GroupColumn groups;
  // If this is set, the range, `only` and the tests of values must stay the
  // same from one scan to the next.
  std::shared_ptr<PassedRows> passed;

  // These two are set for a pipeline's trigger. `memory` is the selection that
  // records which samples have been used.
  std::shared_ptr<const Pipeline> pipeline;
  std::shared_ptr<const Source> memory;

  // A scan calls this before each partition, and fails if it returns true.
  std::function<bool()> cancelled = [] { return false; };

  bool tests_values() const {
    return since || until || labels || split || where;
  }
  bool filtered() const {
    return tests_values() || only || except || (scores && !default_score);
  }
};

// Chooses the value that a scan gives each sample. A missing timestamp counts
// as 0.
enum class By : uint8_t {
  kNothing,  // Always 0.
  kLabel,
  kTimestamp,
  kTrigger,  // The first trigger after the sample arrived.
  kUse,      // 1 if the sample has been used, and otherwise 0.
  kScore,    // A number that sorts as the score does. See ScoreOf.
  kGroup,    // The code that the candidates' `groups` gives it.
};

}  // namespace croupier

#endif  // CROUPIER_SELECTOR_CANDIDATES_H_
