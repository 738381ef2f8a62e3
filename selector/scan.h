#ifndef CROUPIER_SELECTOR_SCAN_H_
#define CROUPIER_SELECTOR_SCAN_H_

#include <bit>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "selector/candidates.h"
#include "selector/sieve.h"
#include "storage/selections/row_list.h"

namespace croupier {

template <typename T>
class Lookahead;

inline float ScoreOf(int64_t value) {
  const auto size =
      std::bit_cast<float>(static_cast<uint32_t>(std::abs(value)));
  return value < 0 ? -size : size;
}

// One pass over the candidates, a partition at a time.
class Scan {
 public:
  // `candidates` must outlive the scan.
  Scan(const Candidates& candidates, By by);
  ~Scan();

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
  // Returns the rows of a partition that lie in the candidates' range.
  RowList RowsInRange(int64_t partition) const;
  absl::StatusOr<RowList> TakeListed(int64_t start, int64_t end);
  absl::Status DropExcepted(int64_t start);
  // Fails if one of `nulls` is among rows().
  absl::Status RefuseNulls(const RowList& nulls, const GroupColumn& column);
  // Returns the keys of the partition, which are read at most once.
  absl::StatusOr<Chunk> Keys();
  // Returns the number of each of rows() in the dataset that has the scores.
  absl::StatusOr<std::vector<int64_t>> SamplesInDataset();
  absl::Status ValueByHistory();
  absl::Status FilterByScore();

  const Candidates& candidates_;
  const By by_;
  const Sieve sieve_;
  bool started_ = false;
  int64_t next_;
  Listed only_;
  Listed except_;

  int64_t partition_ = 0;
  std::shared_ptr<const Partition> keys_;
  RowList rows_;
  std::vector<int64_t> values_;
  std::vector<float> weights_;
  RowList used_;

  // This is declared last, since its threads use the members above.
  std::unique_ptr<Lookahead<Sieve::Sifted>> ahead_;
};

absl::Status ForEach(const Candidates& candidates, By by,
                     absl::FunctionRef<absl::Status(const Scan&)> visit);

}  // namespace croupier

#endif  // CROUPIER_SELECTOR_SCAN_H_
