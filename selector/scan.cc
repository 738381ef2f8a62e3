#include "selector/scan.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <ranges>
#include <utility>

#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "samples/schema.h"
#include "selector/lookahead.h"
#include "storage/selections/selection.h"

namespace croupier {

Scan::Scan(const Candidates& candidates, By by)
    : candidates_(candidates),
      by_(by),
      sieve_(candidates, by),
      next_(candidates.first) {}

Scan::~Scan() = default;

absl::Status Scan::Start() {
  const PartitionedSource& dataset = *candidates_.dataset;
  if ((candidates_.labels || by_ == By::kLabel) &&
      !HasLabels(dataset.schema())) {
    return Conflict(dataset.DisplayName(), " has no labels");
  }
  if (!candidates_.only &&
      candidates_.end - candidates_.first > kMaxScannedSamples) {
    return OverLimit("a selection can look at ", kMaxScannedSamples,
                     " samples, and ", dataset.DisplayName(), " has ",
                     dataset.samples(), ": list the keys, or take them all");
  }
  for (const auto& [list, listed] : {std::pair(candidates_.only.get(), &only_),
                                     {candidates_.except.get(), &except_}}) {
    if (list == nullptr) continue;
    CROUPIER_ASSIGN_OR_RETURN(listed->reader, list->Read());
    CROUPIER_ASSIGN_OR_RETURN(listed->head, listed->reader->Next());
  }
  // Fields cost far more to read than the other columns do. Listed keys may
  // skip most partitions, so those are read only as they come up.
  const bool slow = candidates_.where || by_ == By::kGroup ||
                    (candidates_.split &&
                     candidates_.split->by.id() >= ColumnSpec::kFirstField);
  if (slow && !candidates_.only && next_ < candidates_.end) {
    ahead_ = std::make_unique<Lookahead<Sieve::Sifted>>(
        dataset, dataset.PartitionOf(next_),
        dataset.PartitionOf(candidates_.end - 1) + 1,
        [this](int64_t partition) {
          return sieve_.Sift(partition, RowsInRange(partition));
        });
  }
  return absl::OkStatus();
}

absl::StatusOr<bool> Scan::Next() {
  if (!std::exchange(started_, true)) CROUPIER_RETURN_IF_ERROR(Start());
  if (candidates_.only) next_ = only_.head ? (*only_.head)[0] : candidates_.end;
  if (next_ >= candidates_.end) return false;
  if (candidates_.cancelled())
    return absl::CancelledError("the call was cancelled");
  const PartitionedSource& dataset = *candidates_.dataset;
  partition_ = dataset.PartitionOf(next_);
  const int64_t start = dataset.Start(partition_);
  const int64_t end = std::min(dataset.Start(partition_ + 1), candidates_.end);
  next_ = end;
  keys_.reset();
  Sieve::Sifted sifted;
  if (candidates_.only) {
    CROUPIER_ASSIGN_OR_RETURN(RowList listed, TakeListed(start, end));
    CROUPIER_ASSIGN_OR_RETURN(sifted,
                              sieve_.Sift(partition_, std::move(listed)));
  } else {
    CROUPIER_ASSIGN_OR_RETURN(
        sifted, ahead_ ? ahead_->Next()
                       : sieve_.Sift(partition_, RowsInRange(partition_)));
  }
  rows_ = std::move(sifted.rows);
  // A value that comes from no column is 0, or else is written below.
  if (!sifted.values.empty()) values_ = std::move(sifted.values);
  values_.resize(rows_.size());
  if (candidates_.except) CROUPIER_RETURN_IF_ERROR(DropExcepted(start));
  if (candidates_.split)
    CROUPIER_RETURN_IF_ERROR(
        RefuseNulls(sifted.unsplit, candidates_.split->by));
  CROUPIER_RETURN_IF_ERROR(RefuseNulls(sifted.unvalued, candidates_.groups));
  if (candidates_.scores) CROUPIER_RETURN_IF_ERROR(FilterByScore());
  CROUPIER_RETURN_IF_ERROR(ValueByHistory());
  return true;
}

RowList Scan::RowsInRange(int64_t partition) const {
  const int64_t start = candidates_.dataset->Start(partition);
  const int64_t first = std::max(start, candidates_.first);
  RowList rows(
      std::min(candidates_.dataset->Start(partition + 1), candidates_.end) -
      first);
  std::iota(rows.begin(), rows.end(), static_cast<uint32_t>(first - start));
  return rows;
}

absl::StatusOr<Chunk> Scan::Keys() {
  if (!keys_) {
    CROUPIER_ASSIGN_OR_RETURN(keys_,
                              ReadKeys(*candidates_.dataset, partition_));
  }
  return keys_->chunks[0];
}

absl::StatusOr<RowList> Scan::TakeListed(int64_t start, int64_t end) {
  RowList rows;
  weights_.resize(end - start);
  while (only_.head && (*only_.head)[0] < end) {
    const auto [sample, key, bits] = *only_.head;
    const auto row = static_cast<uint32_t>(sample - start);
    const auto weight = std::bit_cast<float>(static_cast<uint32_t>(bits));
    if (rows.empty() || rows.back() != row) {
      rows.push_back(row);
      weights_[row] = weight;
    } else if (weights_[row] != weight) {
      return Invalid("key ", key, " is listed twice, with different weights");
    }
    CROUPIER_ASSIGN_OR_RETURN(only_.head, only_.reader->Next());
  }
  if (!candidates_.dataset->facts().repeats) return rows;
  CROUPIER_ASSIGN_OR_RETURN(const Chunk keys, Keys());
  RowList copies;
  for (const uint32_t first : rows) {
    for (uint32_t row = first;
         row < end - start && keys.Key(row) == keys.Key(first); ++row) {
      copies.push_back(row);
      weights_[row] = weights_[first];
    }
  }
  return copies;
}

absl::Status Scan::DropExcepted(int64_t start) {
  const bool repeats = candidates_.dataset->facts().repeats;
  // The latest excepted row so far. It is negative until this partition has
  // one.
  int64_t excepted = -1;
  size_t kept = 0;
  for (size_t i = 0; i < rows_.size(); ++i) {
    const uint32_t row = rows_[i];
    while (except_.head && (*except_.head)[0] <= start + row) {
      excepted = (*except_.head)[0] - start;
      CROUPIER_ASSIGN_OR_RETURN(except_.head, except_.reader->Next());
    }
    if (excepted == row) continue;
    if (repeats && excepted >= 0) {
      CROUPIER_ASSIGN_OR_RETURN(const Chunk keys, Keys());
      if (keys.Key(excepted) == keys.Key(row)) continue;
    }
    values_[kept] = values_[i];
    rows_[kept++] = row;
  }
  rows_.resize(kept);
  values_.resize(kept);
  return absl::OkStatus();
}

absl::Status Scan::RefuseNulls(const RowList& nulls,
                               const GroupColumn& column) {
  const auto null = std::ranges::find_if(nulls, [&](uint32_t row) {
    return std::ranges::binary_search(rows_, row);
  });
  if (null == nulls.end()) return absl::OkStatus();
  CROUPIER_ASSIGN_OR_RETURN(const Chunk keys, Keys());
  return Conflict(candidates_.dataset->DisplayName(), ": key ", keys.Key(*null),
                  " has a null in ", Quote(column.name()),
                  ", and so belongs to no group: leave such samples out with "
                  "the filter ",
                  Quote(column.name()), " IS NOT NULL");
}

// A partition's samples all lie in one of the dataset's partitions, and in the
// same order. So only the first of them needs to be looked up.
absl::StatusOr<std::vector<int64_t>> Scan::SamplesInDataset() {
  const PartitionedSource& source = *candidates_.dataset;
  const PartitionedSource& dataset = source.dataset();
  std::vector<int64_t> samples(rows_.begin(), rows_.end());
  if (&dataset == &source || samples.empty()) {
    const int64_t start = source.Start(partition_);
    for (int64_t& sample : samples) sample += start;
    return samples;
  }
  CROUPIER_ASSIGN_OR_RETURN(const Chunk keys, Keys());
  int64_t next = keys.Key(rows_[0]);
  CROUPIER_RETURN_IF_ERROR(dataset.LookUp({&next, 1}));
  const int64_t partition = dataset.PartitionOf(next);
  const int64_t start = dataset.Start(partition);
  const int64_t end = dataset.Start(partition + 1);
  CROUPIER_ASSIGN_OR_RETURN(const auto all, ReadKeys(dataset, partition));
  for (size_t i = 0; i < rows_.size(); ++i) {
    const int64_t key = keys.Key(rows_[i]);
    while (next < end && all->chunks[0].Key(next - start) != key) ++next;
    if (next == end)
      return Error(absl::StatusCode::kDataLoss, source.DisplayName(), ": key ",
                   key, " is out of place in ", dataset.DisplayName());
    samples[i] = next;
  }
  return samples;
}

absl::Status Scan::FilterByScore() {
  CROUPIER_ASSIGN_OR_RETURN(const std::vector<int64_t> samples,
                            SamplesInDataset());
  size_t kept = 0;
  for (size_t i = 0; i < rows_.size(); ++i) {
    const absl::StatusOr<float> stored = candidates_.scores->Of(samples[i]);
    if (!stored.ok())
      return Annotate(stored.status(), candidates_.dataset->DisplayName());
    const float score =
        std::isnan(*stored) ? candidates_.default_score.value_or(NAN) : *stored;
    if (std::isnan(score)) continue;
    const int64_t size = std::bit_cast<uint32_t>(std::abs(score));
    values_[kept] = by_ != By::kScore ? values_[i] : score < 0 ? -size : size;
    rows_[kept++] = rows_[i];
  }
  rows_.resize(kept);
  values_.resize(kept);
  return absl::OkStatus();
}

absl::Status Scan::ValueByHistory() {
  if (by_ == By::kTrigger && !rows_.empty()) {
    const auto& triggers = candidates_.pipeline->triggers;
    const int64_t start = candidates_.dataset->Start(partition_);
    for (size_t i = 0; i < rows_.size();) {
      const int64_t trigger = *std::ranges::partition_point(
          std::views::iota(int64_t{0}, triggers.size()), [&](int64_t number) {
            return triggers[number].arrived <= start + rows_[i];
          });
      const int64_t end =
          trigger < triggers.size() ? triggers[trigger].arrived : INT64_MAX;
      while (i < rows_.size() && start + rows_[i] < end) values_[i++] = trigger;
    }
  }
  if (by_ == By::kUse && candidates_.memory) {
    CROUPIER_ASSIGN_OR_RETURN(
        used_, candidates_.store->selections().ReadUsedRows(
                   *candidates_.memory, *candidates_.dataset, partition_));
    std::vector<uint8_t> is_used(candidates_.dataset->Size(partition_));
    for (const uint32_t row : used_) is_used[row] = 1;
    std::ranges::transform(rows_, values_.begin(),
                           [&](uint32_t row) { return is_used[row]; });
  }
  return absl::OkStatus();
}

absl::Status ForEach(const Candidates& candidates, By by,
                     absl::FunctionRef<absl::Status(const Scan&)> visit) {
  for (Scan scan(candidates, by);;) {
    CROUPIER_ASSIGN_OR_RETURN(const bool more, scan.Next());
    if (!more) return absl::OkStatus();
    CROUPIER_RETURN_IF_ERROR(visit(scan));
  }
}

}  // namespace croupier
