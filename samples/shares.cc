#include "samples/shares.h"

#include <algorithm>
#include <cstring>
#include <functional>
#include <numeric>
#include <utility>

#include "absl/numeric/int128.h"
#include "base/limits.h"
#include "base/status.h"
#include "samples/schema.h"

namespace croupier {
namespace {

absl::Status NoCover() {
  return absl::DataLossError(
      "the shares of the pool's servers do not add up to whole batches");
}

bool Fits(const v1::Field& field, const v1::Column& column, int64_t count) {
  if (column.lengths_size() != (IsVariable(field) ? count : 0) ||
      std::ssize(column.nulls()) != (field.nullable() ? count : 0))
    return false;
  const int64_t rows =
      std::accumulate(column.lengths().begin(), column.lengths().end(),
                      IsVariable(field) ? int64_t{0} : count);
  return absl::int128(rows) * RowBytes(field) == std::ssize(column.values());
}

bool Fits(const v1::Schema& schema, const v1::Samples& samples, int64_t count) {
  auto due = [count](bool present) { return present ? count : 0; };
  bool fits = samples.count() == count && samples.keys_size() == count &&
              samples.labels_size() == due(HasLabels(schema)) &&
              samples.timestamps_size() == due(schema.timestamps()) &&
              samples.weights_size() == due(schema.weights()) &&
              samples.sources_size() == due(schema.sources()) &&
              samples.fields_size() == schema.fields_size();
  for (int i = 0; fits && i < schema.fields_size(); ++i)
    fits = Fits(schema.fields(i), samples.fields(i), count);
  return fits;
}

size_t Aligned(size_t bytes) {
  return (bytes + BufferPool::kAlignment - 1) & ~(BufferPool::kAlignment - 1);
}

}  // namespace

void BatchShare::Values::Take(size_t bytes, char* out) {
  while (bytes > 0) {
    if (chunk.empty()) {
      chunk = *next;
      ++next;
    }
    const size_t some = std::min(bytes, chunk.size());
    std::memcpy(out, chunk.data(), some);
    chunk.remove_prefix(some);
    out += some;
    bytes -= some;
  }
}

absl::StatusOr<std::unique_ptr<BatchShare>> BatchShare::Make(
    const v1::Schema& schema, v1::Samples samples,
    std::vector<uint32_t> indices, int64_t batches, int64_t batch_samples) {
  if (batch_samples < 0 || batches < 1 ||
      batches > (batch_samples == 0 ? 1 : kMaxBatchSize / batch_samples) ||
      std::ranges::adjacent_find(indices, std::greater_equal()) !=
          indices.end() ||
      (!indices.empty() && indices.back() >= batches * batch_samples) ||
      !Fits(schema, samples, std::ssize(indices)))
    return absl::DataLossError("the server sent a malformed share of a batch");
  std::unique_ptr<BatchShare> share(new BatchShare);
  share->samples_ = std::move(samples);
  share->indices_ = std::move(indices);
  share->batches_ = batches;
  share->batch_samples_ = batch_samples;
  for (const v1::Column& column : share->samples_.fields())
    share->values_.push_back({column.values().chunk_begin()});
  return share;
}

// Lays out the columns of some batches, one after another in one buffer.
class BatchShare::Merger {
 public:
  // The samples of one share that belong to the batches.
  struct Run {
    BatchShare* share;
    int64_t first;
    // The indices count from `base`.
    std::span<const uint32_t> indices;
    int64_t base;
  };

  Merger(const v1::Schema& schema, std::span<const Run> runs, int64_t count)
      : schema_(schema), runs_(runs), count_(count) {}

  bool Covers() const {
    int64_t samples = 0;
    for (const Run& run : runs_) samples += std::ssize(run.indices);
    if (samples != count_) return false;
    std::vector<char> seen(count_);
    for (const Run& run : runs_) {
      for (const uint32_t index : run.indices) seen[index - run.base] = 1;
    }
    return std::ranges::count(seen, 0) == 0;
  }

  // Returns the room that Lay needs.
  size_t Bytes() const {
    const int columns = 1 + HasLabels(schema_) + schema_.timestamps() +
                        schema_.weights() + schema_.sources();
    size_t bytes = columns * Aligned(count_ * sizeof(int64_t));
    for (int i = 0; i < schema_.fields_size(); ++i) {
      const v1::Field& field = schema_.fields(i);
      if (field.nullable()) bytes += Aligned(count_);
      if (IsVariable(field)) bytes += Aligned(count_ * sizeof(uint32_t));
      bytes += Aligned(Rows(i) * RowBytes(field));
    }
    return bytes;
  }

  SampleBuffers Lay(char* memory) {
    free_ = memory;
    using S = const v1::Samples&;
    SampleBuffers buffers = {
        count_,
        Scatter(true, [](S from) { return from.keys().data(); }),
        Scatter(HasLabels(schema_),
                [](S from) { return from.labels().data(); }),
        Scatter(schema_.timestamps(),
                [](S from) { return from.timestamps().data(); }),
        Scatter(schema_.weights(),
                [](S from) { return from.weights().data(); }),
        Scatter(schema_.sources(),
                [](S from) { return from.sources().data(); })};
    for (int i = 0; i < schema_.fields_size(); ++i) {
      const v1::Field& field = schema_.fields(i);
      SampleBuffers::Field& out = buffers.fields.emplace_back();
      out.nulls = Scatter(field.nullable(), [i](S from) {
        return from.fields(i).nulls().data();
      });
      out.lengths = Scatter(IsVariable(field), [i](S from) {
        return from.fields(i).lengths().data();
      });
      out.values = ScatterValues(i, out.lengths);
    }
    return buffers;
  }

 private:
  int64_t Rows(int field) const {
    if (!IsVariable(schema_.fields(field))) return count_;
    int64_t rows = 0;
    for (const Run& run : runs_) {
      const auto first =
          run.share->samples_.fields(field).lengths().begin() + run.first;
      rows = std::accumulate(first, first + std::ssize(run.indices), rows);
    }
    return rows;
  }

  char* Reserve(size_t bytes) {
    return std::exchange(free_, free_ + Aligned(bytes));
  }

  // Merges a column that has one entry for each sample.
  template <typename Column>
  std::string_view Scatter(bool present, Column column) {
    if (!present) return {};
    constexpr size_t kWidth = sizeof(*column(v1::Samples()));
    char* const out = Reserve(count_ * kWidth);
    for (const Run& run : runs_) {
      const auto* from = column(run.share->samples_) + run.first;
      for (const uint32_t index : run.indices)
        std::memcpy(out + (index - run.base) * kWidth, from++, kWidth);
    }
    return {out, count_ * kWidth};
  }

  // `lengths` are the merged ones, and are empty for a field of a fixed size.
  std::string_view ScatterValues(int field, std::string_view lengths) {
    const int64_t row_bytes = RowBytes(schema_.fields(field));
    std::vector<int64_t> starts;
    if (!lengths.empty()) {
      const auto* rows = reinterpret_cast<const uint32_t*>(lengths.data());
      starts.resize(count_ + 1);
      std::inclusive_scan(rows, rows + count_, starts.begin() + 1, std::plus(),
                          int64_t{0});
    }
    const auto start = [&](int64_t index) {
      return static_cast<size_t>((starts.empty() ? index : starts[index]) *
                                 row_bytes);
    };
    char* const out = Reserve(start(count_));
    for (const Run& run : runs_) {
      Values& values = run.share->values_[field];
      for (const uint32_t index : run.indices) {
        const size_t at = start(index - run.base);
        values.Take(start(index - run.base + 1) - at, out + at);
      }
    }
    return {out, start(count_)};
  }

  const v1::Schema& schema_;
  const std::span<const Run> runs_;
  const int64_t count_;
  char* free_ = nullptr;
};

absl::StatusOr<std::shared_ptr<Block>> BatchShare::Merge(
    std::shared_ptr<const v1::Schema> schema,
    std::span<BatchShare* const> shares, BufferPool& pool) {
  const int64_t size = shares.front()->batch_samples_;
  int64_t batches = INT64_MAX;
  for (const BatchShare* share : shares) {
    if (share->batch_samples_ != size) return NoCover();
    batches = std::min(batches, share->batches_left());
  }
  std::vector<Merger::Run> runs;
  for (BatchShare* share : shares) {
    const int64_t base = share->taken_ * size;
    const auto left =
        std::span<const uint32_t>(share->indices_).subspan(share->next_);
    const auto end = std::ranges::lower_bound(left, base + batches * size);
    runs.push_back({share, share->next_, {left.begin(), end}, base});
    share->next_ += end - left.begin();
    share->taken_ += batches;
  }
  Merger merger(*schema, runs, batches * size);
  if (!merger.Covers()) return NoCover();
  std::shared_ptr<char> memory = pool.Take(merger.Bytes());
  const SampleBuffers buffers = merger.Lay(memory.get());
  return Block::View(std::move(schema), buffers, batches, std::move(memory));
}

}  // namespace croupier
