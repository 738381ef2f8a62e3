#include "storage/annotations/overlay.h"

#include <algorithm>
#include <cstring>
#include <memory>

namespace croupier {
namespace {

char* Allocate(int64_t bytes, Partition& out) {
  const std::shared_ptr<char[]> memory =
      std::make_unique_for_overwrite<char[]>(bytes);
  out.memory.push_back(memory);
  out.bytes += bytes;
  return memory.get();
}

const char* OverlayFixed(const ColumnSpec& spec, int64_t size, const Chunk* old,
                         const NewValues& values, Partition& out) {
  const int64_t width = spec.row_bytes;
  char* made = Allocate(size * width, out);
  if (old != nullptr) {
    std::memcpy(made, old->values, size * width);
  } else if (spec.id == ColumnSpec::kWeights) {
    std::fill_n(reinterpret_cast<float*>(made), size, 1.0F);
  } else {
    std::memset(made, 0, size * width);
  }
  int64_t next = values.first;
  for (const uint32_t row : values.rows)
    values.chunk.CopyRow(next++, width, made + row * width);
  return made;
}

void OverlayVariable(const ColumnSpec& spec, int64_t size, const Chunk* old,
                     const NewValues& values, Partition& out, Chunk& chunk) {
  const auto for_each_value = [&](auto take) {
    int64_t next = 0;
    for (int64_t row = 0; row < size; ++row) {
      const bool is_new =
          next < std::ssize(values.rows) && values.rows[next] == row;
      const Chunk* from = is_new ? &values.chunk : old;
      const int64_t index = is_new ? values.first + next++ : row;
      take(from == nullptr ? std::string_view() : ValueAt(*from, spec, index));
    }
  };
  int64_t bytes = 0;
  for_each_value([&](std::string_view value) { bytes += std::ssize(value); });
  char* made = Allocate(bytes + 4 * size, out);
  char* ends = made + bytes;
  chunk.values = made;
  chunk.ends = ends;
  uint32_t end = 0;
  for_each_value([&](std::string_view value) {
    end += value.copy(made + end, value.size());
    ends = std::copy_n(reinterpret_cast<const char*>(&end), sizeof(end), ends);
  });
}

}  // namespace

void AppendOverlaid(const ColumnSpec& spec, int64_t size, const Chunk* old,
                    bool old_nullable, const NewValues& values,
                    Partition& out) {
  Chunk chunk;
  if (spec.variable) {
    OverlayVariable(spec, size, old, values, out, chunk);
  } else {
    chunk.values = OverlayFixed(spec, size, old, values, out);
  }
  if (spec.nullable) {
    char* nulls = Allocate(size, out);
    if (old_nullable) {
      std::memcpy(nulls, old->nulls, size);
    } else {
      std::memset(nulls, old == nullptr ? 1 : 0, size);
    }
    int64_t next = values.first;
    for (const uint32_t row : values.rows)
      nulls[row] = values.chunk.nulls[next++];
    chunk.nulls = nulls;
  }
  out.chunks.push_back(chunk);
}

}  // namespace croupier
