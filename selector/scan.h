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
  // The keys whose hash, as a fraction, lies in [from, to).
  struct Split {
    double from;
    double to;
    uint64_t seed;
  };

  const Store* store = nullptr;
  std::shared_ptr<const PartitionedSource> dataset;
  // By their numbers in order of ingest.
  int64_t first = 0;
  int64_t end = 0;

  std::optional<int64_t> since;
  std::optional<int64_t> until;
  std::optional<absl::flat_hash_set<int64_t>> labels;
  std::optional<Split> split;
  // Lists of keys: records of a sample's number, its key, and a weight's bits.
  std::shared_ptr<const Sorter> only;
  bool only_has_weights = false;
  std::shared_ptr<const Sorter> except;

  // Samples that have no score do not pass, unless there is a default.
  std::shared_ptr<ScoreReader> scores;
  std::optional<float> default_score;

  // For a pipeline: it, and the selection that remembers what has been used.
  std::shared_ptr<const Pipeline> pipeline;
  std::shared_ptr<const Source> memory;

  // Asked for each partition.
  std::function<bool()> cancelled = [] { return false; };

  bool filtered() const {
    return since || until || labels || split || only || except ||
           (scores && !default_score);
  }
};

// What to know of each sample. A missing timestamp counts as 0.
enum class By : uint8_t {
  kNothing,  // Always 0.
  kLabel,
  kTimestamp,
  kTrigger,  // The one that it arrived before.
  kUse,      // 1 if it has been used, and otherwise 0.
  kScore,    // A number that sorts as the score does. See ScoreOf.
};

inline float ScoreOf(int64_t value) {
  const auto size =
      std::bit_cast<float>(static_cast<uint32_t>(std::abs(value)));
  return value < 0 ? -size : size;
}

// One pass over a candidates, a partition at a time.
class Scan {
 public:
  // `candidates` outlives this.
  Scan(const Candidates& candidates, By by)
      : candidates_(candidates), by_(by), next_(candidates.first) {}

  // Moves to the next partition, which may have no rows. False after the last.
  absl::StatusOr<bool> Next();

  int64_t partition() const { return partition_; }
  const RowList& rows() const { return rows_; }
  // For each of those.
  const std::vector<int64_t>& values() const { return values_; }
  // Where the candidates's list of keys has weights.
  float WeightOf(uint32_t row) const { return weights_[row]; }
  // With By::kUse: of the whole partition.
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
