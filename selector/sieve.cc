#include "selector/sieve.h"

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

#include "base/status.h"
#include "order/permutation.h"

namespace croupier {
namespace {

// Returns the hash of a GroupColumn's code as a fraction in [0, 1). This is
// part of the stored format, since a value must never change sides in a split
// (docs/reference/format.md).
double PlaceInSplit(uint64_t seed, int64_t code) {
  constexpr uint64_t kSplit = 4;
  return static_cast<double>(
             HashKey({kSplit, seed, static_cast<uint64_t>(code)}) >> 11) *
         0x1p-53;
}

// Keeps the rows that pass `test`, which is called in their order. The loop has
// no branch, since the answers are often as good as random.
template <typename Test>
void Keep(RowList& rows, Test test) {
  size_t kept = 0;
  for (const uint32_t row : rows) {
    rows[kept] = row;
    kept += test(row) ? 1 : 0;
  }
  rows.resize(kept);
}

RowList NullsAmong(const RowList& rows, const GroupColumn& column,
                   const Chunk& chunk) {
  RowList nulls;
  std::ranges::copy_if(rows, std::back_inserter(nulls),
                       [&](uint32_t row) { return column.IsNull(chunk, row); });
  return nulls;
}

std::optional<int> ValuedColumn(const Candidates& candidates, By by) {
  if (by == By::kLabel) return ColumnSpec::kLabels;
  if (by == By::kTimestamp) return ColumnSpec::kTimestamps;
  if (by == By::kGroup) return candidates.groups.id();
  return std::nullopt;
}

std::set<int> TestedColumns(const Candidates& candidates) {
  std::set<int> ids;
  if (candidates.since || candidates.until) ids.insert(ColumnSpec::kTimestamps);
  if (candidates.labels) ids.insert(ColumnSpec::kLabels);
  if (candidates.split) ids.insert(candidates.split->by.id());
  if (!candidates.where) return ids;
  for (const ColumnSpec& spec : candidates.where->columns().specs())
    ids.insert(spec.id);
  return ids;
}

ColumnSet ColumnsOf(const Candidates& candidates, std::set<int> ids,
                    std::optional<int> valued) {
  if (valued) ids.insert(*valued);
  return ColumnSet::OfIds(candidates.dataset->schema(),
                          std::vector(ids.begin(), ids.end()));
}

}  // namespace

void PassedRows::Put(int64_t partition, const RowList& rows) {
  constexpr int64_t kBookkeeping = 96;
  std::string list = EncodeRows(rows);
  const int64_t bytes = static_cast<int64_t>(list.capacity()) + kBookkeeping;
  absl::MutexLock lock(mutex_);
  if (bytes <= room_ && lists_.emplace(partition, std::move(list)).second)
    room_ -= bytes;
}

std::optional<RowList> PassedRows::Find(int64_t partition, int64_t size) const {
  absl::ReaderMutexLock lock(mutex_);
  const auto found = lists_.find(partition);
  if (found == lists_.end()) return std::nullopt;
  absl::StatusOr<RowList> rows = DecodeRows(found->second, size);
  if (!rows.ok()) return std::nullopt;
  return *std::move(rows);
}

class Sieve::Columns {
 public:
  Columns(const ColumnSet& set, const Partition& read)
      : specs_(set.specs()), read_(read) {}

  // Returns an empty chunk for a column that the source lacks.
  Chunk operator[](int id) const {
    const auto spec = std::ranges::lower_bound(specs_, id, {}, &ColumnSpec::id);
    if (spec == specs_.end() || spec->id != id) return {};
    return read_.chunks[spec - specs_.begin()];
  }

  // Returns a function from a row to its label or timestamp, which is 0 if the
  // source has none.
  auto Numbers(int id) const {
    return [values = (*this)[id].values](uint32_t row) {
      return values == nullptr ? 0 : Load<int64_t>(values, row);
    };
  }

 private:
  const std::vector<ColumnSpec>& specs_;
  const Partition& read_;
};

Sieve::Sieve(const Candidates& candidates, By by)
    : candidates_(candidates),
      by_(by),
      valued_(ValuedColumn(candidates, by)),
      for_values_(ColumnsOf(candidates, {}, valued_)),
      for_all_(ColumnsOf(candidates, TestedColumns(candidates), valued_)) {}

absl::StatusOr<Sieve::Sifted> Sieve::Sift(int64_t partition,
                                          RowList rows) const {
  const PartitionedSource& source = *candidates_.dataset;
  const int64_t size = source.Size(partition);
  Sifted sifted = {.rows = std::move(rows)};
  bool testing = candidates_.tests_values();
  if (testing && candidates_.passed) {
    if (auto passed = candidates_.passed->Find(partition, size)) {
      sifted.rows = *std::move(passed);
      testing = false;
    }
  }
  if (sifted.rows.empty() || (!testing && !valued_)) return sifted;

  const ColumnSet& set = testing ? for_all_ : for_values_;
  CROUPIER_ASSIGN_OR_RETURN(const auto stored, source.Read(set, partition));
  const Columns read(set, *stored);
  if (testing) {
    Test(read, size, sifted);
    if (candidates_.passed && sifted.unsplit.empty())
      candidates_.passed->Put(partition, sifted.rows);
  }
  if (by_ == By::kGroup) {
    sifted.values = candidates_.groups.Codes(read[*valued_], sifted.rows);
    sifted.unvalued =
        NullsAmong(sifted.rows, candidates_.groups, read[*valued_]);
  } else if (valued_) {
    sifted.values.resize(sifted.rows.size());
    std::ranges::transform(sifted.rows, sifted.values.begin(),
                           read.Numbers(*valued_));
  }
  return sifted;
}

void Sieve::Test(const Columns& read, int64_t size, Sifted& sifted) const {
  RowList& rows = sifted.rows;
  if (candidates_.where) {
    Partition view;
    for (const ColumnSpec& spec : candidates_.where->columns().specs())
      view.chunks.push_back(read[spec.id]);
    candidates_.where->Keep(view, size, rows);
  }
  const auto time = read.Numbers(ColumnSpec::kTimestamps);
  if (candidates_.since)
    Keep(rows, [&](uint32_t row) { return time(row) >= *candidates_.since; });
  if (candidates_.until)
    Keep(rows, [&](uint32_t row) { return time(row) < *candidates_.until; });
  if (candidates_.labels) {
    const auto label = read.Numbers(ColumnSpec::kLabels);
    Keep(rows, [&](uint32_t row) {
      return candidates_.labels->contains(label(row));
    });
  }
  if (!candidates_.split) return;
  const Candidates::Split& split = *candidates_.split;
  const Chunk chunk = read[split.by.id()];
  sifted.unsplit = NullsAmong(rows, split.by, chunk);
  const std::vector<int64_t> codes = split.by.Codes(chunk, rows);
  Keep(rows, [&, code = codes.begin()](uint32_t row) mutable {
    const double place = PlaceInSplit(split.seed, *code++);
    return split.by.IsNull(chunk, row) ||
           (place >= split.from && place < split.to);
  });
}

}  // namespace croupier
