#include "engine/gather.h"

#include <algorithm>
#include <cstring>
#include <string_view>
#include <vector>

#include "base/bytes.h"

namespace croupier {
namespace {

// Shuffled rows miss the processor's cache, so they are prefetched this many
// rows ahead.
constexpr size_t kPrefetchRows = 16;
constexpr int64_t kLineBytes = 64;
// Past this many bytes, the processor sees a sequential read by itself.
constexpr int64_t kPrefetchBytes = 4 * kLineBytes;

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
      for (int64_t at = 0; at < reach; at += kLineBytes)
        __builtin_prefetch(ahead + at);
      __builtin_prefetch(ahead + reach);
    }
    std::memcpy(out, row(places[i]), width);
  }
}

std::string_view ValueAt(const ColumnSpec& spec, const Chunk& chunk,
                         int64_t row) {
  const int64_t begin = chunk.Offset(spec, row);
  return {chunk.values + begin,
          static_cast<size_t>(chunk.Offset(spec, row + 1) - begin)};
}

// Copies the samples of one Gather or GatherPiece call, a column at a time.
// There must be at least one sample.
class Gatherer {
 public:
  Gatherer(const Rows& rows, bool may_borrow, Sink& sink)
      : rows_(rows),
        places_(rows.places),
        may_borrow_(may_borrow),
        sink_(sink) {}

  // Gathers the bytes [begin, end) of the fields' values, and with a `begin` of
  // 0 all the other buffers. Only a lone sample can be cut.
  Gathered Run(int64_t begin, int64_t end) {
    const std::vector<ColumnSpec>& specs = rows_.columns.specs();
    const int first_field =
        static_cast<int>(specs.size()) - rows_.columns.schema().fields_size();
    const bool whole = end == INT64_MAX;
    int64_t passed = 0;
    for (int column = 0; column < std::ssize(specs); ++column) {
      const ColumnSpec& spec = specs[column];
      chunks_.clear();
      for (const auto& partition : rows_.partitions)
        chunks_.push_back(partition->chunks[column]);
      const int field = column - first_field;
      if (field < 0) {
        if (begin == 0) AddAttribute(spec);
        continue;
      }
      if (begin == 0 && spec.nullable) AddNulls(field);
      if (whole && !spec.variable && spec.row_bytes < kBorrowBytes) {
        AddRows(Buffer::kValues, field, spec.row_bytes);
        continue;
      }
      std::vector<std::string_view> values = ValuesOf(spec);
      if (begin == 0 && spec.variable) AddLengths(field, spec, values);
      if (!whole) {
        const int64_t size = std::ssize(values[0]);
        const int64_t from = std::clamp<int64_t>(begin - passed, 0, size);
        values[0] = values[0].substr(
            from, std::clamp<int64_t>(end - passed, 0, size) - from);
        passed += size;
      }
      AddValues(field, values);
    }
    if (begin == 0 && rows_.columns.schema().sources()) AddSources();
    result_.more = end < passed;
    return result_;
  }

 private:
  char* Extend(Buffer buffer, int field, int64_t bytes) {
    result_.bytes += bytes;
    return sink_.Extend(buffer, field, bytes);
  }

  // Returns room for a T for each sample.
  template <typename T>
  T* ExtendByEach(Buffer buffer, int field = 0) {
    return reinterpret_cast<T*>(
        Extend(buffer, field, std::ssize(places_) * int64_t{sizeof(T)}));
  }

  char* AddRows(Buffer buffer, int field, int64_t width) {
    char* out = Extend(buffer, field, std::ssize(places_) * width);
    const auto copy = width == 8   ? CopyRows<8>
                      : width == 4 ? CopyRows<4>
                                   : CopyRows<0>;
    copy(chunks_, places_, width, out);
    return out;
  }

  void AddAttribute(const ColumnSpec& spec) {
    switch (spec.id) {
      case ColumnSpec::kKeys:
        return AddKeys();
      case ColumnSpec::kLabels:
        return AddLabels();
      case ColumnSpec::kWeights:
        return AddWeights();
      default:
        AddRows(Buffer::kTimestamps, 0, spec.row_bytes);
    }
  }

  void AddKeys() {
    if (std::ranges::all_of(chunks_, &Chunk::values)) {
      AddRows(Buffer::kKeys, 0, sizeof(int64_t));
      return;
    }
    auto* keys = ExtendByEach<int64_t>(Buffer::kKeys);
    const Chunk* chunks = chunks_.data();
    if (std::ranges::any_of(chunks_, &Chunk::values)) {
      for (Place place : places_) *keys++ = chunks[place.slot].Key(place.row);
    } else {
      for (Place place : places_)
        *keys++ = chunks[place.slot].first_key + place.row;
    }
  }

  void AddLabels() {
    auto* labels = reinterpret_cast<int64_t*>(
        AddRows(Buffer::kLabels, 0, sizeof(int64_t)));
    if (std::ranges::all_of(rows_.origins, [](const Origin& origin) {
          return origin.labels.empty();
        }))
      return;
    for (size_t i = 0; i < places_.size(); ++i) {
      const std::span<const int64_t> numbers =
          rows_.origins[places_[i].slot].labels;
      if (!numbers.empty()) labels[i] = numbers[labels[i]];
    }
  }

  void AddWeights() {
    auto* weights = ExtendByEach<float>(Buffer::kWeights);
    for (Place place : places_) {
      const char* values = chunks_[place.slot].values;
      *weights++ = values == nullptr ? 1 : Load<float>(values, place.row);
    }
  }

  void AddSources() {
    auto* sources = ExtendByEach<int32_t>(Buffer::kSources);
    for (Place place : places_) *sources++ = rows_.origins[place.slot].part;
  }

  void AddNulls(int field) {
    char* nulls = ExtendByEach<char>(Buffer::kNulls, field);
    for (Place place : places_) {
      const char* flags = chunks_[place.slot].nulls;
      *nulls++ = flags == nullptr ? '\0' : flags[place.row];
    }
  }

  std::vector<std::string_view> ValuesOf(const ColumnSpec& spec) const {
    std::vector<std::string_view> values;
    values.reserve(places_.size());
    for (Place place : places_)
      values.push_back(ValueAt(spec, chunks_[place.slot], place.row));
    return values;
  }

  void AddLengths(int field, const ColumnSpec& spec,
                  std::span<const std::string_view> values) {
    auto* lengths = ExtendByEach<uint32_t>(Buffer::kLengths, field);
    for (std::string_view value : values)
      *lengths++ = value.size() / spec.row_bytes;
  }

  // Copies each stretch of small values, and offers the large ones between
  // them to be borrowed.
  void AddValues(int field, std::span<const std::string_view> values) {
    for (size_t at = 0; at < values.size();) {
      size_t end = at;
      int64_t bytes = 0;
      while (end < values.size() &&
             !(may_borrow_ && std::ssize(values[end]) >= kBorrowBytes))
        bytes += std::ssize(values[end++]);
      char* out = bytes > 0 ? Extend(Buffer::kValues, field, bytes) : nullptr;
      for (; at < end; ++at) {
        if (at + kPrefetchRows < values.size())
          __builtin_prefetch(values[at + kPrefetchRows].data());
        out = std::ranges::copy(values[at], out).out;
      }
      if (at == values.size()) break;
      result_.bytes += std::ssize(values[at]);
      result_.borrowed |=
          sink_.Borrow(field, values[at], rows_.partitions[places_[at].slot]);
      ++at;
    }
  }

  const Rows& rows_;
  const std::span<const Place> places_;
  const bool may_borrow_;
  Sink& sink_;
  // The current column of each partition.
  std::vector<Chunk> chunks_;
  Gathered result_;
};

}  // namespace

Gathered Gather(const Rows& rows, bool may_borrow, Sink& sink) {
  if (rows.places.empty()) return {};
  return Gatherer(rows, may_borrow, sink).Run(0, INT64_MAX);
}

Gathered GatherPiece(const Rows& rows, int64_t offset, int64_t max_bytes,
                     bool may_borrow, Sink& sink) {
  return Gatherer(rows, may_borrow, sink).Run(offset, offset + max_bytes);
}

int64_t CountFitting(const Rows& rows, int64_t max_bytes) {
  const ColumnSet& columns = rows.columns;
  std::vector<size_t> variable;
  for (size_t i = 0; i < columns.specs().size(); ++i) {
    if (columns.specs()[i].variable) variable.push_back(i);
  }
  int64_t count =
      std::min(std::ssize(rows.places), max_bytes / columns.fixed_bytes());
  int64_t bytes = 0;
  for (int64_t i = 0; i < count && !variable.empty(); ++i) {
    const Place place = rows.places[i];
    const Partition& partition = *rows.partitions[place.slot];
    bytes += columns.fixed_bytes();
    for (size_t column : variable) {
      bytes += std::ssize(ValueAt(columns.specs()[column],
                                  partition.chunks[column], place.row));
    }
    if (bytes > max_bytes) count = i;
  }
  return std::max<int64_t>(count, 1);
}

}  // namespace croupier
