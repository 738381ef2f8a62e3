#include "sources/partitioned_source.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <ranges>

#include "absl/numeric/int128.h"
#include "absl/strings/str_cat.h"
#include "base/bytes.h"
#include "base/limits.h"
#include "base/status.h"
#include "samples/excerpt.h"

namespace croupier {

int64_t PartitionedSource::partitions() const {
  return uniform_size_ > 0 ? CeilDiv(samples(), uniform_size_) : table_.size();
}

int64_t PartitionedSource::Start(int64_t partition) const {
  if (uniform_size_ > 0) return std::min(partition * uniform_size_, samples());
  return partition == 0 ? 0 : table_[partition - 1].samples;
}

int64_t PartitionedSource::PartitionOf(int64_t sample) const {
  if (uniform_size_ > 0) return sample / uniform_size_;
  return *std::ranges::partition_point(
      std::views::iota(int64_t{0}, table_.size()),
      [&](int64_t partition) { return table_[partition].samples <= sample; });
}

Layout PartitionedSource::LayoutOf(int64_t length) const {
  if (uniform_size_ > 0) return Layout::Uniform(length, uniform_size_);
  return Layout::Varied(
      length, PartitionOf(length - 1) + 1,
      [self = Shared()](int64_t partition) { return self->Start(partition); });
}

int64_t PartitionedSource::VariableBytes(int64_t partition) const {
  if (table_.size() == 0) return 0;
  return table_[partition].variable_bytes -
         (partition > 0 ? table_[partition - 1].variable_bytes : 0);
}

int64_t PartitionedSource::MostBytes(const ColumnSet& columns,
                                     int64_t partition) const {
  return BytesOf(columns, {Size(partition), VariableBytes(partition)});
}

int64_t PartitionedSource::LargestLikelyBytes(const ColumnSet& columns) const {
  absl::call_once(measured_, [this] {
    largest_.samples = std::min(uniform_size_, samples());
    for (int64_t partition = 0; partition < table_.size(); ++partition) {
      largest_.samples = std::max(largest_.samples, Size(partition));
      largest_.variable_bytes =
          std::max(largest_.variable_bytes, LikelyVariableBytes(partition));
    }
  });
  return BytesOf(columns, largest_);
}

absl::StatusOr<std::shared_ptr<const Partition>> PartitionedSource::ReadRow(
    const ColumnSet& columns, int64_t partition, int64_t row) const {
  CROUPIER_ASSIGN_OR_RETURN(const auto whole, Read(columns, partition));
  ExcerptBuilder builder(columns, 1);
  const ExcerptBuilder::Move move = {static_cast<uint32_t>(row), 0};
  builder.Take(*whole, {&move, 1});
  return std::move(builder).Finish();
}

// The window has as many partitions as fit the size even if they are the
// largest ones.
int64_t PartitionedSource::DefaultWindowOf(int64_t samples) const {
  if (!sizes_window() || samples == 0) return kDefaultWindow;
  const ColumnSet columns(schema());
  std::vector<int64_t> sizes(PartitionOf(samples - 1) + 1);
  for (int64_t i = 0; i < std::ssize(sizes); ++i)
    sizes[i] = LikelyBytes(columns, i);
  if (facts().linked.value_or(Linked()).reads_rows &&
      std::reduce(sizes.begin(), sizes.end()) / samples >= kLargeRowBytes)
    return kMaxWindow;
  const int64_t bookkeeping = 512 + 256 * std::ssize(columns.specs());
  const int64_t most =
      std::min(kDefaultWindowBytes / bookkeeping, std::ssize(sizes));
  std::ranges::partial_sort(sizes, sizes.begin() + most, std::greater());
  int64_t left = kDefaultWindowBytes;
  for (int64_t window = 0; window < most; ++window) {
    left -= sizes[window] + bookkeeping;
    if (left < 0) return std::max<int64_t>(window, 1);
  }
  return most + left / (sizes[0] + bookkeeping);
}

absl::Status PartitionedSource::LookUp(std::span<int64_t> keys) const {
  const std::vector<int64_t> asked(keys.begin(), keys.end());
  CROUPIER_RETURN_IF_ERROR(TryLookUp(keys));
  const auto missing = std::ranges::find(keys, kNoSample);
  if (missing == keys.end()) return absl::OkStatus();
  return Error(absl::StatusCode::kNotFound, DisplayName(), ": there is no key ",
               asked[missing - keys.begin()]);
}

absl::StatusOr<std::vector<EntryRun>> PartitionedSource::FindDealt(
    int64_t key) const {
  int64_t sample = key;
  CROUPIER_RETURN_IF_ERROR(TryLookUp({&sample, 1}));
  if (sample == kNoSample) return std::vector<EntryRun>();
  CROUPIER_ASSIGN_OR_RETURN(const int64_t count, CountRepeats(sample));
  return std::vector<EntryRun>{{sample, count}};
}

bool PartitionedSource::Uses(uint64_t source) const {
  return parent() != nullptr &&
         (parent()->id() == source || parent()->Uses(source));
}

absl::StatusOr<SourceOrder> PartitionedSource::Order(
    OrderCache& orders, const Cursor& start, int64_t /*first_epoch*/) const {
  return OrderFrom(orders, start, start.length, start.epoch, 0);
}

absl::StatusOr<SourceOrder> PartitionedSource::OrderFrom(OrderCache& orders,
                                                         const Cursor& start,
                                                         int64_t samples,
                                                         int64_t pass,
                                                         int64_t offset) const {
  const Phase alone = {.from = 0, .shares = {1}};
  return SourceOrder::Make(
      orders,
      std::make_shared<const Interleave>(std::span(&alone, 1), start.length),
      std::make_shared<const std::vector<SourceOrder::Part>>(
          1, SourceOrder::Part{
                 .source = Shared(),
                 .layout = LayoutOf(samples),
                 .shuffle = start.shuffle,
                 .identity = start.identity,
                 .earlier_draws = absl::int128(pass) * samples + offset}));
}

void PartitionedSource::Summarize(v1::SourceInfo& info) const {
  Source::Summarize(info);
  info.set_partitions(partitions());
}

// The last partition may be cut short, but is read whole, so it keeps its size
// in bytes.
PartitionTable PartitionedSource::TableUpTo(const PartitionedSource& whole,
                                            int64_t samples) {
  PartitionTable table = whole.table();
  if (samples == 0 || table.size() == 0) return {};
  const int64_t last = whole.PartitionOf(samples - 1);
  const PartitionEnd end = {samples, table[last].variable_bytes};
  table.ReplaceFrom(last, {&end, 1});
  return table;
}

std::string PartitionedSource::PartitionName(int64_t partition) const {
  return absl::StrCat(DisplayName(), ", partition ", partition);
}

}  // namespace croupier
