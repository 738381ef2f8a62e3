#include "samples/excerpt.h"

#include <cstring>
#include <utility>

#include "base/status.h"

namespace croupier {
namespace {

std::shared_ptr<char[]> Allocate(int64_t bytes) {
  return std::make_unique_for_overwrite<char[]>(bytes);
}

// kWidth is `width` where that is known at compile time, or else 0.
template <int64_t kWidth>
void MoveRows(const char* in, std::span<const ExcerptBuilder::Move> moves,
              int64_t width, char* out) {
  if (kWidth != 0) width = kWidth;
  for (const auto [from, to] : moves) {
    std::memcpy(out + to * width, in + from * width, width);
  }
}

}  // namespace

ExcerptBuilder::ExcerptBuilder(const ColumnSet& columns, int64_t rows)
    : columns_(columns), rows_(rows) {
  for (const ColumnSpec& spec : columns.specs()) {
    Column& column = built_.emplace_back();
    if (spec.nullable) column.nulls = Allocate(rows);
    if (spec.variable) {
      column.spans.resize(rows);
    } else {
      column.values = Allocate(rows * spec.row_bytes);
    }
  }
}

void ExcerptBuilder::Take(const Partition& partition,
                          std::span<const Move> moves) {
  watches_.insert(watches_.end(), partition.watches.begin(),
                  partition.watches.end());
  for (size_t i = 0; i < built_.size(); ++i) {
    const ColumnSpec& spec = columns_.specs()[i];
    const Chunk& chunk = partition.chunks[i];
    Column& column = built_[i];
    char* out = column.values.get();
    if (spec.id == ColumnSpec::kKeys) {
      for (const auto [from, to] : moves) {
        const int64_t key = chunk.Key(from);
        std::memcpy(out + to * sizeof(key), &key, sizeof(key));
      }
    } else if (spec.variable) {
      for (const auto [from, to] : moves) {
        const int64_t begin = chunk.Offset(spec, from);
        const int64_t size = chunk.Offset(spec, from + 1) - begin;
        column.spans[to] = {column.staged.size(), size};
        column.staged.append(chunk.values + begin, size);
      }
    } else if (chunk.writer != nullptr) {
      for (const auto [from, to] : moves)
        chunk.writer->Write(from, out + to * spec.row_bytes);
    } else {
      const auto copy = spec.row_bytes == 8 ? MoveRows<8> : MoveRows<0>;
      copy(chunk.values, moves, spec.row_bytes, out);
    }
    if (!spec.nullable) continue;
    for (const auto [from, to] : moves) column.nulls[to] = chunk.nulls[from];
  }
}

absl::StatusOr<std::shared_ptr<const Partition>> ExcerptBuilder::Finish() && {
  auto excerpt = std::make_shared<Partition>();
  excerpt->watches = std::move(watches_);
  auto keep = [&](const std::shared_ptr<char[]>& memory, int64_t bytes) {
    excerpt->memory.push_back(memory);
    excerpt->bytes += bytes;
    return memory.get();
  };
  for (size_t i = 0; i < built_.size(); ++i) {
    const ColumnSpec& spec = columns_.specs()[i];
    const Column column = std::move(built_[i]);
    Chunk& chunk = excerpt->chunks.emplace_back();
    if (spec.nullable) chunk.nulls = keep(column.nulls, rows_);
    if (!spec.variable) {
      chunk.values = keep(column.values, rows_ * spec.row_bytes);
      continue;
    }
    const int64_t size = std::ssize(column.staged);
    if (size > UINT32_MAX) return OverLimit("an excerpt is past 4 GiB");
    char* values = keep(Allocate(size + 4 * rows_), size + 4 * rows_);
    chunk.values = values;
    chunk.ends = values + size;
    uint32_t end = 0;
    for (int64_t row = 0; row < rows_; ++row) {
      const auto [begin, bytes] = column.spans[row];
      end += column.staged.copy(values + end, bytes, begin);
      std::memcpy(values + size + 4 * row, &end, 4);
    }
  }
  return excerpt;
}

}  // namespace croupier
