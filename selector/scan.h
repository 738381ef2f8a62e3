#ifndef CROUPIER_SELECTOR_SCAN_H_
#define CROUPIER_SELECTOR_SCAN_H_

#include <bit>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "storage/rocks/sorter.h"
#include "storage/selections/row_list.h"
#include "storage/store.h"

namespace croupier {

// The samples that may be selected: those of a range that pass every test.
struct Candidates {
  // A split passes the keys whose hash, as a fraction, lies in [from, to).
  struct Split {
    double from;
    double to;
    uint64_t seed;
  };

  const Store* store = nullptr;
  std::shared_ptr<const PartitionedSource> dataset;
  // The range has the samples [first, end), numbered in order of ingest.
  int64_t first = 0;
  int64_t end = 0;

  std::optional<int64_t> since;
  std::optional<int64_t> until;
  std::optional<absl::flat_hash_set<int64_t>> labels;
  std::optional<Split> split;
  // `only` lists the samples to keep, and `except` those to leave out. Each
  // record starts with a sample's number. In `only`, its key and the bits of
  // its weight follow.
  std::shared_ptr<const Sorter> only;
  bool only_has_weights = false;
  std::shared_ptr<const Sorter> except;

  // Samples that have no score do not pass, unless there is a default.
  std::shared_ptr<ScoreReader> scores;
  std::optional<float> default_score;

  // These two are set for a pipeline's trigger. `memory` is the selection that
  // records which samples have been used.
  std::shared_ptr<const Pipeline> pipeline;
  std::shared_ptr<const Source> memory;

  // A scan calls this before each partition, and fails if it returns true.
  std::function<bool()> cancelled = [] { return false; };

  bool filtered() const {
    return since || until || labels || split || only || except ||
           (scores && !default_score);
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
};

inline float ScoreOf(int64_t value) {
  const auto size =
      std::bit_cast<float>(static_cast<uint32_t>(std::abs(value)));
  return value < 0 ? -size : size;
}

// One pass over the candidates, a partition at a time.
class Scan {
 public:
  // `candidates` must outlive the scan.
  Scan(const Candidates& candidates, By by)
      : candidates_(candidates), by_(by), next_(candidates.first) {}

  // Moves to the next partition, which may have no rows. Returns false after
  // the last partition.
  absl::StatusOr<bool> Next();

  int64_t partition() const { return partition_; }
  const RowList& rows() const { return rows_; }
  // Returns the value of each of rows().
  const std::vector<int64_t>& values() const { return values_; }
  // Returns a row's weight. Requires the candidates' `only_has_weights`.
  float WeightOf(uint32_t row) const { return weights_[row]; }
  // Returns the used rows of the whole partition. Requires By::kUse.
  const RowList& used() const { return used_; }

 private:
  struct Listed {
    std::optional<Sorter::Reader> reader;
    std::optional<Sorter::Record> head;
  };

  absl::Status Start();
  absl::Status TakeListed(int64_t start, int64_t end);
  absl::Status DropExcepted(int64_t start);
  absl::Status FilterAndValue();
  absl::Status ValueByHistory();
  absl::Status FilterByScore();

  const Candidates& candidates_;
  const By by_;
  bool started_ = false;
  int64_t next_;
  Listed only_;
  Listed except_;

  int64_t partition_ = 0;
  RowList rows_;
  std::vector<int64_t> values_;
  std::vector<float> weights_;
  RowList used_;
};

absl::Status ForEach(const Candidates& candidates, By by,
                     absl::FunctionRef<absl::Status(const Scan&)> visit);

}  // namespace croupier

#endif  // CROUPIER_SELECTOR_SCAN_H_
