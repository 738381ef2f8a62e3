#include "engine/gather.h"

#include <algorithm>
#include <cstring>
#include <vector>

namespace croupier {
namespace {

// Shuffled rows miss the processor's cache, so they are asked for early.
constexpr size_t kPrefetchRows = 16;
constexpr int64_t kLineBytes = 64;
// Past these, the processor sees a sequential read by itself.
constexpr int64_t kPrefetchBytes = 4 * kLineBytes;

// One column of each partition.
std::vector<Chunk> ChunksOf(Partitions partitions, size_t column) {
  std::vector<Chunk> chunks;
  chunks.reserve(partitions.size());
  for (const auto& partition : partitions) {
    chunks.push_back(partition->chunks[column]);
  }
  return chunks;
}

// Uninitialised memory that becomes a Cord without a copy.
absl::Cord AllocateCord(int64_t size, char*& data) {
  data = new char[size];
  return absl::MakeCordFromExternal(std::string_view(data, size),
                                    [owned = data] { delete[] owned; });
}

// kWidth is `width` where that is known at compile time, or else 0.
template <int64_t kWidth>
void CopyRows(std::span<const Chunk> chunks, std::span<const Place> places,
              int64_t width, char* out) {
  if (kWidth != 0) width = kWidth;
  auto row = [&](Place place) {
    return chunks[place.slot].values + place.row * width;
  };
  const int64_t reach = std::min(width, kPrefetchBytes) - 1;
  for (size_t i = 0; i < places.size(); ++i, out += width) {
    if (i + kPrefetchRows < places.size()) {
      const char* ahead = row(places[i + kPrefetchRows]);
      for (int64_t at = 0; at < reach; at += kLineBytes) {
        __builtin_prefetch(ahead + at);
      }
      __builtin_prefetch(ahead + reach);
    }
    std::memcpy(out, row(places[i]), width);
  }
}

template <typename T>
T* Extend(google::protobuf::RepeatedField<T>& list, size_t count) {
  list.Reserve(static_cast<int>(count));
  return list.AddNAlreadyReserved(static_cast<int>(count));
}

template <typename T>
void GatherNumbers(std::span<const Chunk> chunks, std::span<const Place> places,
                   google::protobuf::RepeatedField<T>& out) {
  CopyRows<sizeof(T)>(chunks, places, sizeof(T),
                      reinterpret_cast<char*>(Extend(out, places.size())));
}

void GatherKeys(std::span<const Chunk> chunks, std::span<const Place> places,
                v1::Samples& out) {
  if (std::ranges::all_of(chunks,
                          [](const Chunk& c) { return c.values != nullptr; })) {
    return GatherNumbers(chunks, places, *out.mutable_keys());
  }
  int64_t* keys = Extend(*out.mutable_keys(), places.size());
  if (std::ranges::any_of(chunks, &Chunk::values)) {
    for (Place place : places) *keys++ = chunks[place.slot].Key(place.row);
    return;
  }
  for (Place place : places) *keys++ = chunks[place.slot].first_key + place.row;
}

// In a mixture, a source that has no weights has no values here.
void GatherWeights(std::span<const Chunk> chunks, std::span<const Place> places,
                   v1::Samples& out) {
  float* weights = Extend(*out.mutable_weights(), places.size());
  for (Place place : places) {
    const char* values = chunks[place.slot].values;
    *weights++ = values == nullptr ? 1 : Load<float>(values, place.row);
  }
}

std::string_view ValueAt(const ColumnSpec& spec, const Chunk& chunk,
                         int64_t row) {
  const int64_t begin = chunk.Offset(spec, row);
  return {chunk.values + begin,
          static_cast<size_t>(chunk.Offset(spec, row + 1) - begin)};
}

// For a column whose values vary in size or are large. Returns whether it
// shared any.
bool GatherValues(const ColumnSpec& spec, Partitions partitions,
                  std::span<const Chunk> chunks, std::span<const Place> places,
                  bool may_share, v1::Column& out) {
  auto shared = [may_share](std::string_view value) {
    return may_share && std::ssize(value) >= kShareBytes;
  };
  std::vector<std::string_view> values;
  values.reserve(places.size());
  int64_t copied_bytes = 0;
  for (Place place : places) {
    const std::string_view value =
        values.emplace_back(ValueAt(spec, chunks[place.slot], place.row));
    if (spec.variable) out.add_lengths(value.size() / spec.row_bytes);
    if (!shared(value)) copied_bytes += std::ssize(value);
  }
  if (copied_bytes == 0 && std::ranges::none_of(values, shared)) return false;

  // The copies share a buffer, and the large values go between its stretches.
  char* buffer = nullptr;
  const absl::Cord copies = AllocateCord(copied_bytes, buffer);
  absl::Cord cord;
  size_t filled = 0;
  size_t appended = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    if (i + kPrefetchRows < values.size()) {
      __builtin_prefetch(values[i + kPrefetchRows].data());
    }
    if (shared(values[i])) {
      cord.Append(copies.Subcord(appended, filled - appended));
      appended = filled;
      cord.Append(absl::MakeCordFromExternal(
          values[i], [owner = partitions[places[i].slot]] {}));
    } else if (!values[i].empty()) {
      std::memcpy(buffer + filled, values[i].data(), values[i].size());
      filled += values[i].size();
    }
  }
  cord.Append(copies.Subcord(appended, filled - appended));
  out.set_values(cord);
  return std::ssize(cord) > copied_bytes;
}

bool GatherField(const ColumnSpec& spec, Partitions partitions,
                 std::span<const Chunk> chunks, std::span<const Place> places,
                 bool may_share, v1::Column& out) {
  if (spec.nullable) {
    std::string& nulls = *out.mutable_nulls();
    for (Place place : places) {
      // In a mixture, a source may have no nulls.
      const char* flags = chunks[place.slot].nulls;
      nulls += flags == nullptr ? '\0' : flags[place.row];
    }
  }
  if (spec.variable || spec.row_bytes >= kShareBytes) {
    return GatherValues(spec, partitions, chunks, places, may_share, out);
  }
  if (places.empty()) return false;
  char* buffer = nullptr;
  const absl::Cord cord =
      AllocateCord(std::ssize(places) * spec.row_bytes, buffer);
  const auto copy = spec.row_bytes == 8   ? CopyRows<8>
                    : spec.row_bytes == 4 ? CopyRows<4>
                                          : CopyRows<0>;
  copy(chunks, places, spec.row_bytes, buffer);
  out.set_values(cord);
  return false;
}

}  // namespace

bool Gather(const ColumnSet& columns, Partitions partitions,
            std::span<const Place> places, bool may_share, v1::Samples& out) {
  out.set_count(std::ssize(places));
  bool shared = false;
  for (size_t i = 0; i < columns.specs().size(); ++i) {
    const ColumnSpec& spec = columns.specs()[i];
    const std::vector<Chunk> chunks = ChunksOf(partitions, i);
    switch (spec.id) {
      case ColumnSpec::kKeys:
        GatherKeys(chunks, places, out);
        break;
      case ColumnSpec::kLabels:
        GatherNumbers(chunks, places, *out.mutable_labels());
        break;
      case ColumnSpec::kTimestamps:
        GatherNumbers(chunks, places, *out.mutable_timestamps());
        break;
      case ColumnSpec::kWeights:
        GatherWeights(chunks, places, out);
        break;
      default:
        shared |= GatherField(spec, partitions, chunks, places, may_share,
                              *out.add_fields());
    }
  }
  return shared;
}

int64_t CountFitting(const ColumnSet& columns, Partitions partitions,
                     std::span<const Place> places, int64_t max_bytes) {
  std::vector<size_t> variable;
  for (size_t i = 0; i < columns.specs().size(); ++i) {
    if (columns.specs()[i].variable) variable.push_back(i);
  }
  int64_t count =
      std::min(std::ssize(places), max_bytes / columns.fixed_bytes());
  int64_t bytes = 0;
  for (int64_t i = 0; i < count && !variable.empty(); ++i) {
    const Partition& partition = *partitions[places[i].slot];
    bytes += columns.fixed_bytes();
    for (size_t column : variable) {
      bytes += std::ssize(ValueAt(columns.specs()[column],
                                  partition.chunks[column], places[i].row));
    }
    if (bytes > max_bytes) count = i;
  }
  return std::max<int64_t>(count, 1);
}

}  // namespace croupier
