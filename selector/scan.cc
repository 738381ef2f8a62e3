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
#include "storage/selections/selection.h"

namespace croupier {
namespace {

// A stored format: a key's side must never change (docs/format.md).
double PlaceInSplit(uint64_t seed, int64_t key) {
  constexpr uint64_t kSplit = 4;
  return static_cast<double>(
             HashKey({kSplit, seed, static_cast<uint64_t>(key)}) >> 11) *
         0x1p-53;
}

// With no branch, since the answers are often as good as random.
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
  const Dataset& dataset = *pool_.dataset;
  if ((pool_.labels || by_ == By::kLabel) && !HasLabels(dataset.schema)) {
    return Conflict(dataset.Label(), " has no labels");
  }
  if (!pool_.only && pool_.end - pool_.first > kMaxScannedSamples) {
    return OverLimit("a selection can look at ", kMaxScannedSamples,
                     " samples, and ", dataset.Label(), " has ",
                     dataset.samples, ": list the keys, or take them all");
  }
  for (const auto& [list, listed] :
       {std::pair(pool_.only.get(), &only_), {pool_.except.get(), &except_}}) {
    if (list == nullptr) continue;
    CROUPIER_ASSIGN_OR_RETURN(listed->reader, list->Read());
    CROUPIER_ASSIGN_OR_RETURN(listed->head, listed->reader->Next());
  }
  return absl::OkStatus();
}

absl::StatusOr<bool> Scan::Next() {
  if (!std::exchange(started_, true)) CROUPIER_RETURN_IF_ERROR(Start());
  if (pool_.only) next_ = only_.head ? (*only_.head)[0] : pool_.end;
  if (next_ >= pool_.end) return false;
  if (pool_.cancelled()) return absl::CancelledError("the call was cancelled");
  const Dataset& dataset = *pool_.dataset;
  partition_ = dataset.PartitionOf(next_);
  const int64_t start = dataset.Start(partition_);
  const int64_t end = std::min(dataset.Start(partition_ + 1), pool_.end);
  if (pool_.only) {
    CROUPIER_RETURN_IF_ERROR(TakeListed(start, end));
  } else {
    rows_.resize(end - next_);
    std::iota(rows_.begin(), rows_.end(), static_cast<uint32_t>(next_ - start));
  }
  next_ = end;
  if (pool_.except) CROUPIER_RETURN_IF_ERROR(DropExcepted(start));
  CROUPIER_RETURN_IF_ERROR(FilterAndValue());
  if (pool_.scores) CROUPIER_RETURN_IF_ERROR(FilterByScore());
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
      pool_.dataset->schema, pool_.labels || by_ == By::kLabel,
      pool_.since || pool_.until || by_ == By::kTimestamp, false, {});
  std::shared_ptr<const Partition> read;
  if (pool_.split || columns.specs().size() > 1) {
    CROUPIER_ASSIGN_OR_RETURN(
        read, pool_.store->Read(*pool_.dataset, columns, partition_));
  }
  const char* labels =
      HasLabels(columns.schema()) ? read->chunks[1].values : nullptr;
  const char* times =
      columns.schema().timestamps() ? read->chunks.back().values : nullptr;
  auto value = [](const char* column, uint32_t row) {
    return column == nullptr ? 0 : Load<int64_t>(column, row);
  };

  if (pool_.since)
    Keep(rows_,
         [&](uint32_t row) { return value(times, row) >= *pool_.since; });
  if (pool_.until)
    Keep(rows_, [&](uint32_t row) { return value(times, row) < *pool_.until; });
  if (pool_.labels)
    Keep(rows_, [&](uint32_t row) {
      return pool_.labels->contains(value(labels, row));
    });
  if (pool_.split) {
    Keep(rows_, [&](uint32_t row) {
      const double place =
          PlaceInSplit(pool_.split->seed, read->chunks[0].Key(row));
      return place >= pool_.split->from && place < pool_.split->to;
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
  const int64_t start = pool_.dataset->Start(partition_);
  size_t kept = 0;
  for (size_t i = 0; i < rows_.size(); ++i) {
    const absl::StatusOr<float> stored = pool_.scores->Of(start + rows_[i]);
    if (!stored.ok()) return Annotate(stored.status(), pool_.dataset->Label());
    const float score =
        std::isnan(*stored) ? pool_.default_score.value_or(NAN) : *stored;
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
    const auto& triggers = pool_.pipeline->triggers;
    const int64_t start = pool_.dataset->Start(partition_);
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
  if (by_ == By::kUse && pool_.memory) {
    CROUPIER_ASSIGN_OR_RETURN(
        used_, ReadUsedRows(pool_.store->database(), *pool_.memory,
                            *pool_.dataset, partition_));
    std::vector<uint8_t> is_used(pool_.dataset->Size(partition_));
    for (const uint32_t row : used_) is_used[row] = 1;
    std::ranges::transform(rows_, values_.begin(),
                           [&](uint32_t row) { return is_used[row]; });
  }
  return absl::OkStatus();
}

absl::Status ForEach(const Pool& pool, By by,
                     absl::FunctionRef<absl::Status(const Scan&)> visit) {
  for (Scan scan(pool, by);;) {
    CROUPIER_ASSIGN_OR_RETURN(const bool more, scan.Next());
    if (!more) return absl::OkStatus();
    CROUPIER_RETURN_IF_ERROR(visit(scan));
  }
}

}  // namespace croupier
