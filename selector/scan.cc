#include "selector/scan.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <ranges>
#include <utility>

#include "base/limits.h"
#include "base/status.h"
#include "order/permutation.h"
#include "samples/schema.h"

namespace croupier {
namespace {

// Returns the key's hash as a fraction in [0, 1). This is part of the stored
// format, since a key must never change sides in a split
// (docs/reference/format.md).
double PlaceInSplit(uint64_t seed, int64_t key) {
  constexpr uint64_t kSplit = 4;
  return static_cast<double>(
             HashKey({kSplit, seed, static_cast<uint64_t>(key)}) >> 11) *
         0x1p-53;
}

// Keeps the rows that pass `test`. The loop has no branch, since the answers
// are often as good as random.
template <typename Test>
void Keep(RowList& rows, Test test) {
  size_t kept = 0;
  for (const uint32_t row : rows) {
    rows[kept] = row;
    kept += test(row) ? 1 : 0;
  }
  rows.resize(kept);
}

}  // namespace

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
  if (candidates_.only) {
    CROUPIER_RETURN_IF_ERROR(TakeListed(start, end));
  } else {
    rows_.resize(end - next_);
    std::iota(rows_.begin(), rows_.end(), static_cast<uint32_t>(next_ - start));
  }
  next_ = end;
  if (candidates_.except) CROUPIER_RETURN_IF_ERROR(DropExcepted(start));
  CROUPIER_RETURN_IF_ERROR(FilterAndValue());
  if (candidates_.scores) CROUPIER_RETURN_IF_ERROR(FilterByScore());
  CROUPIER_RETURN_IF_ERROR(ValueByHistory());
  return true;
}

absl::Status Scan::TakeListed(int64_t start, int64_t end) {
  rows_.clear();
  weights_.resize(end - start);
  while (only_.head && (*only_.head)[0] < end) {
    const auto [sample, key, bits] = *only_.head;
    const auto row = static_cast<uint32_t>(sample - start);
    const auto weight = std::bit_cast<float>(static_cast<uint32_t>(bits));
    if (rows_.empty() || rows_.back() != row) {
      rows_.push_back(row);
      weights_[row] = weight;
    } else if (weights_[row] != weight) {
      return Invalid("key ", key, " is listed twice, with different weights");
    }
    CROUPIER_ASSIGN_OR_RETURN(only_.head, only_.reader->Next());
  }
  return absl::OkStatus();
}

absl::Status Scan::DropExcepted(int64_t start) {
  size_t kept = 0;
  for (const uint32_t row : rows_) {
    while (except_.head && (*except_.head)[0] < start + row) {
      CROUPIER_ASSIGN_OR_RETURN(except_.head, except_.reader->Next());
    }
    if (!except_.head || (*except_.head)[0] > start + row) rows_[kept++] = row;
  }
  rows_.resize(kept);
  return absl::OkStatus();
}

absl::Status Scan::FilterAndValue() {
  const ColumnSet columns(
      candidates_.dataset->schema(), candidates_.labels || by_ == By::kLabel,
      candidates_.since || candidates_.until || by_ == By::kTimestamp, false,
      {});
  std::shared_ptr<const Partition> read;
  if (candidates_.split || columns.specs().size() > 1) {
    CROUPIER_ASSIGN_OR_RETURN(read,
                              candidates_.dataset->Read(columns, partition_));
  }
  const char* labels =
      HasLabels(columns.schema()) ? read->chunks[1].values : nullptr;
  const char* times =
      columns.schema().timestamps() ? read->chunks.back().values : nullptr;
  auto value = [](const char* column, uint32_t row) {
    return column == nullptr ? 0 : Load<int64_t>(column, row);
  };

  if (candidates_.since)
    Keep(rows_,
         [&](uint32_t row) { return value(times, row) >= *candidates_.since; });
  if (candidates_.until)
    Keep(rows_,
         [&](uint32_t row) { return value(times, row) < *candidates_.until; });
  if (candidates_.labels)
    Keep(rows_, [&](uint32_t row) {
      return candidates_.labels->contains(value(labels, row));
    });
  if (candidates_.split) {
    Keep(rows_, [&](uint32_t row) {
      const double place =
          PlaceInSplit(candidates_.split->seed, read->chunks[0].Key(row));
      return place >= candidates_.split->from && place < candidates_.split->to;
    });
  }
  const char* wanted = by_ == By::kLabel       ? labels
                       : by_ == By::kTimestamp ? times
                                               : nullptr;
  values_.resize(rows_.size());
  std::ranges::transform(rows_, values_.begin(),
                         std::bind_front(value, wanted));
  return absl::OkStatus();
}

absl::Status Scan::FilterByScore() {
  const int64_t start = candidates_.dataset->Start(partition_);
  size_t kept = 0;
  for (size_t i = 0; i < rows_.size(); ++i) {
    const absl::StatusOr<float> stored =
        candidates_.scores->Of(start + rows_[i]);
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
