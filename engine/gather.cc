#include "engine/gather.h"

#include <algorithm>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "engine/scattered_copy.h"

namespace croupier {
namespace {

// A thread is handed as many samples as take about this long to copy, where
// finding a sample costs as much as copying kSampleCost bytes.
constexpr int64_t kGrainBytes = int64_t{128} * 1024;
constexpr int64_t kSampleCost = 256;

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
        sink_(sink),
        use_(sink.room() > 0 ? Use::kLater : Use::kAtOnce),
        helpers_(sink.helpers()) {}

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
      chunks_.reserve(rows_.partitions.size());
      for (const auto& partition : rows_.partitions)
        chunks_.push_back(partition->chunks[column]);
      const int field = column - first_field;
      if (field < 0) {
        if (begin == 0) AddAttribute(spec);
        continue;
      }
      if (begin == 0 && spec.nullable) AddNulls(field);
      if (std::ranges::any_of(chunks_, &Chunk::writer)) {
        const int64_t width = spec.row_bytes;
        AddWritten(field, width, std::clamp<int64_t>(begin - passed, 0, width),
                   std::clamp<int64_t>(end - passed, 0, width));
        passed += width;
        continue;
      }
      if (whole && !spec.variable &&
          (spec.row_bytes < kBorrowBytes || !may_borrow_)) {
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
      if (whole && !may_borrow_) {
        CopyValues(field, std::move(values));
      } else {
        AddValues(field, values);
      }
    }
    if (begin == 0 && rows_.columns.schema().sources()) AddSources();
    if (!copies_.empty()) FinishCopies();
    result_.more = end < passed;
    return result_;
  }

 private:
  // Copies one column's values of the samples [begin, end).
  using Copy = std::function<void(int64_t begin, int64_t end)>;

  // With helpers, the copies are put off, so that one loop shares them all out.
  void Start(Copy copy) {
    if (helpers_.threads == 0) return copy(0, std::ssize(places_));
    copies_.push_back(std::move(copy));
  }

  void FinishCopies() const {
    const int64_t count = std::ssize(places_);
    helpers_.ForEach(count,
                     CeilDiv(kGrainBytes, result_.bytes / count + kSampleCost),
                     [&](int64_t begin, int64_t end) {
                       for (const Copy& copy : copies_) copy(begin, end);
                     });
  }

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

  void AddRows(Buffer buffer, int field, int64_t width) {
    char* out = Extend(buffer, field, std::ssize(places_) * width);
    std::vector<const char*> values;
    values.reserve(chunks_.size());
    for (const Chunk& chunk : chunks_) values.push_back(chunk.values);
    Start([=, this, values = std::move(values)](int64_t begin, int64_t end) {
      CopyRows(values, places_.subspan(begin, end - begin), width,
               out + begin * width, use_);
    });
  }

  // Adds the bytes [from, to) of each value. Only a lone sample is cut.
  void AddWritten(int field, int64_t width, int64_t from, int64_t to) {
    if (from == to) return;
    char* out =
        Extend(Buffer::kValues, field, std::ssize(places_) * (to - from));
    if (to - from < width) {
      std::string value(width, '\0');
      chunks_[places_[0].slot].CopyRow(places_[0].row, width, value.data());
      value.copy(out, to - from, from);
      return;
    }
    Start([=, this, chunks = chunks_](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i)
        chunks[places_[i].slot].CopyRow(places_[i].row, width, out + i * width);
    });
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
    if (std::ranges::any_of(chunks_, &Chunk::values)) {
      for (Place place : places_) *keys++ = chunks_[place.slot].Key(place.row);
      return;
    }
    std::vector<int64_t> firsts;
    firsts.reserve(chunks_.size());
    for (const Chunk& chunk : chunks_) firsts.push_back(chunk.first_key);
    Start([keys, places = places_, firsts = std::move(firsts)](int64_t begin,
                                                               int64_t end) {
      const int64_t* first = firsts.data();
      int64_t* out = keys + begin;
      for (Place place : places.subspan(begin, end - begin))
        *out++ = first[place.slot] + place.row;
    });
  }

  void AddLabels() {
    if (std::ranges::all_of(rows_.origins, [](const Origin& origin) {
          return origin.labels.empty();
        }))
      return AddRows(Buffer::kLabels, 0, sizeof(int64_t));
    auto* labels = ExtendByEach<int64_t>(Buffer::kLabels);
    for (Place place : places_) {
      const std::span<const int64_t> numbers = rows_.origins[place.slot].labels;
      const auto label = Load<int64_t>(chunks_[place.slot].values, place.row);
      *labels++ = numbers.empty() ? label : numbers[label];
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

  void CopyValues(int field, std::vector<std::string_view> values) {
    std::vector<int64_t> starts = {0};
    starts.reserve(values.size() + 1);
    for (std::string_view value : values)
      starts.push_back(starts.back() + std::ssize(value));
    if (starts.back() == 0) return;
    char* out = Extend(Buffer::kValues, field, starts.back());
    Start([this, out, values = std::move(values), starts = std::move(starts)](
              int64_t begin, int64_t end) {
      CopyEach(std::span(values).subspan(begin, end - begin),
               out + starts[begin], use_);
    });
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
      if (bytes > 0)
        CopyEach(values.subspan(at, end - at),
                 Extend(Buffer::kValues, field, bytes), use_);
      at = end;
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
  // A sink of a fixed size is one of several that wait for a reader.
  const Use use_;
  const Helpers helpers_;
  std::vector<Copy> copies_;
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
  const int64_t fixed_bytes = columns.fixed_bytes() + UnstoredBytes(columns);
  int64_t count = std::min(std::ssize(rows.places), max_bytes / fixed_bytes);
  int64_t bytes = 0;
  for (int64_t i = 0; i < count && !variable.empty(); ++i) {
    const Place place = rows.places[i];
    const Partition& partition = *rows.partitions[place.slot];
    bytes += fixed_bytes;
    for (size_t column : variable) {
      bytes += std::ssize(ValueAt(columns.specs()[column],
                                  partition.chunks[column], place.row));
    }
    if (bytes > max_bytes) count = i;
  }
  return std::max<int64_t>(count, 1);
}

}  // namespace croupier
