// The tests that look at a sample's own values, one partition at a time.

#ifndef CROUPIER_SELECTOR_SIEVE_H_
#define CROUPIER_SELECTOR_SIEVE_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "base/limits.h"
#include "selector/candidates.h"
#include "storage/selections/row_list.h"

namespace croupier {

// Remembers which rows have passed a Sieve, so that later passes over the same
// candidates need not test them again. It keeps as many partitions as fit a
// fixed size. Thread-safe.
class PassedRows {
 public:
  void Put(int64_t partition, const RowList& rows);
  // `size` is the number of the partition's rows.
  std::optional<RowList> Find(int64_t partition, int64_t size) const;

 private:
  mutable absl::Mutex mutex_;
  absl::flat_hash_map<int64_t, std::string> lists_ ABSL_GUARDED_BY(mutex_);
  int64_t room_ ABSL_GUARDED_BY(mutex_) = 64 * kMiB;
};

// Applies the candidates' `where`, `since`, `until`, `labels` and `split`, and
// reads no column that those and the values do not need. Thread-safe.
class Sieve {
 public:
  struct Sifted {
    RowList rows;
    // The value of each row if it comes from a column, and otherwise nothing.
    std::vector<int64_t> values;
    // Those of `rows` that have a null in the column of the split, and in that
    // of the values. The split has not judged the former.
    RowList unsplit;
    RowList unvalued;
  };

  // `candidates` must outlive the sieve.
  Sieve(const Candidates& candidates, By by);

  // Returns those of a partition's `rows` that pass.
  absl::StatusOr<Sifted> Sift(int64_t partition, RowList rows) const;

 private:
  // Some columns of one partition, by their ColumnSpec::id.
  class Columns;

  void Test(const Columns& read, int64_t size, Sifted& sifted) const;

  const Candidates& candidates_;
  const By by_;
  // The id of the column that has the values, if one does.
  const std::optional<int> valued_;
  const ColumnSet for_values_;
  const ColumnSet for_all_;
};

}  // namespace croupier

#endif  // CROUPIER_SELECTOR_SIEVE_H_
