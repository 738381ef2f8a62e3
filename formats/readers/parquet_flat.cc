#include "formats/readers/parquet_flat.h"

#include <parquet/column_page.h>
#include <parquet/exception.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "base/limits.h"
#include "base/text.h"
#include "formats/table/columns.h"
#include "samples/schema.h"

namespace croupier::ingest {
namespace {

using parquet::ByteArray;

// So many rows are decoded at once, in the processor's cache.
constexpr int64_t kStep = 1024;
// A text from a dictionary is copied as this many bytes, if it has no more.
constexpr int64_t kSlack = 16;
// Longer texts gain nothing, and a buffer that grows would copy them again.
constexpr int64_t kMostMeanBytes = 64;

template <typename T>
using Step = std::array<T, kStep>;
using Buffer = std::shared_ptr<arrow::ResizableBuffer>;

Buffer Allocate(int64_t bytes) {
  PARQUET_ASSIGN_OR_THROW(Buffer buffer,
                          arrow::AllocateResizableBuffer(bytes, Pool()));
  return buffer;
}

const char* Keep(const Buffer& buffer, Partition& out) {
  out.memory.push_back(buffer);
  out.bytes += buffer->size();
  return buffer->data_as<char>();
}

parquet::Type::type PhysicalType(const v1::Field& field) {
  if (IsVariable(field)) return parquet::Type::BYTE_ARRAY;
  if (field.dtype() == v1::DTYPE_BOOL) return parquet::Type::BOOLEAN;
  if (field.dtype() == v1::DTYPE_FLOAT32) return parquet::Type::FLOAT;
  if (field.dtype() == v1::DTYPE_FLOAT64) return parquet::Type::DOUBLE;
  return RowBytes(field) == 8 ? parquet::Type::INT64 : parquet::Type::INT32;
}

// Passes pages on, and notes whether the latest refers to the dictionary.
class NotedPages final : public parquet::PageReader {
 public:
  explicit NotedPages(std::unique_ptr<PageReader> pages)
      : pages_(std::move(pages)) {}

  bool coded() const { return coded_; }

  std::shared_ptr<parquet::Page> NextPage() override {
    std::shared_ptr<parquet::Page> page = pages_->NextPage();
    const auto* data = dynamic_cast<const parquet::DataPage*>(page.get());
    coded_ = data != nullptr &&
             (data->encoding() == parquet::Encoding::RLE_DICTIONARY ||
              data->encoding() == parquet::Encoding::PLAIN_DICTIONARY);
    return page;
  }
  void set_max_page_header_size(uint32_t size) override {
    pages_->set_max_page_header_size(size);
  }

 private:
  const std::unique_ptr<PageReader> pages_;
  bool coded_ = false;
};

// How many rows a step has read, and how many of those are not null.
struct Taken {
  int64_t rows = 0;
  int64_t values = 0;
};

// Each of the two classes below collects the values that are not null. Its Read
// takes up to `most` rows from one page, and fails by taking none. Its Finish
// gives each null a place among the values.

template <typename Physical, typename T = typename Physical::c_type>
class Numbers {
 public:
  using Reader = parquet::TypedColumnReader<Physical>;

  explicit Numbers(int64_t rows) : buffer_(Allocate(rows * sizeof(T))) {}

  Taken Read(Reader& reader, int64_t most, int16_t* levels) {
    Taken taken;
    T* out = buffer_->mutable_data_as<T>() + count_;
    if constexpr (std::is_same_v<T, typename Physical::c_type>) {
      taken.rows = reader.ReadBatch(most, levels, nullptr, out, &taken.values);
    } else {
      Step<typename Physical::c_type> wide;
      taken.rows =
          reader.ReadBatch(most, levels, nullptr, wide.data(), &taken.values);
      std::copy_n(wide.begin(), taken.values, out);
    }
    count_ += taken.values;
    return taken;
  }

  void Finish(int64_t rows, Chunk& chunk, Partition& out) {
    T* values = buffer_->mutable_data_as<T>();
    for (int64_t left = count_; left < rows; --rows)
      values[rows - 1] = chunk.nulls[rows - 1] != 0 ? T() : values[--left];
    chunk.values = Keep(buffer_, out);
  }

 private:
  const Buffer buffer_;
  int64_t count_ = 0;
};

class Texts {
 public:
  using Reader = parquet::ByteArrayReader;

  Texts(int64_t rows, const NotedPages& pages)
      : rows_(rows), pages_(pages), ends_(Allocate(4 * rows)) {}

  Taken Read(Reader& reader, int64_t most, int16_t* levels) {
    Taken taken;
    if (!pages_.coded()) {
      Step<ByteArray> texts;
      taken.rows =
          reader.ReadBatch(most, levels, nullptr, texts.data(), &taken.values);
      return AddPlain(std::span(texts).first(taken.values)) ? taken : Taken();
    }
    Step<int32_t> codes;
    const ByteArray* entries = nullptr;
    int32_t size = 0;
    taken.rows = reader.ReadBatchWithDictionary(
        most, levels, nullptr, codes.data(), &taken.values, &entries, &size);
    if (!dictionary_ && !SetDictionary(std::span(entries, size))) return {};
    return AddCoded(std::span(codes).first(taken.values)) ? taken : Taken();
  }

  void Finish(int64_t rows, Chunk& chunk, Partition& out) {
    auto* ends = ends_->mutable_data_as<uint32_t>();
    for (int64_t left = count_; left < rows; --rows) {
      ends[rows - 1] = left == 0 ? 0 : ends[left - 1];
      left -= chunk.nulls[rows - 1] != 0 ? 0 : 1;
    }
    PARQUET_THROW_NOT_OK(values_->Resize(end_ + kSlack));
    chunk.values = Keep(values_, out);
    chunk.ends = Keep(ends_, out);
  }

 private:
  // Where a text of the dictionary lies in `dictionary_`.
  struct Entry {
    uint32_t start;
    uint32_t size;
  };

  // Returns whether each text is UTF-8 and within the limit for a sample.
  // `joined` has them end to end, and is checked in one go.
  static bool AreSound(std::span<const ByteArray> texts,
                       std::string_view joined) {
    return IsUtf8(joined) && std::ranges::all_of(texts, [](ByteArray text) {
             return text.len <= kMaxSampleBytes &&
                    (text.len == 0 || (text.ptr[0] & 0xC0) != 0x80);
           });
  }

  static int64_t BytesOf(std::span<const ByteArray> texts) {
    int64_t bytes = 0;
    for (const ByteArray& text : texts) bytes += text.len;
    return bytes;
  }

  // Makes room for `count` further texts, and for the rest if they are alike.
  bool Reserve(int64_t count, int64_t bytes) {
    const int64_t end = end_ + bytes;
    if (end > kMaxBatchBytes) return false;
    if (end + kSlack <= values_->size()) return true;
    const int64_t likely =
        std::min(end * rows_ / (count_ + count), kMostMeanBytes * rows_);
    const int64_t room =
        count_ + count == rows_ ? end : std::max(end * 3 / 2, likely * 9 / 8);
    PARQUET_THROW_NOT_OK(values_->Resize(room + kSlack));
    return true;
  }

  bool AddPlain(std::span<const ByteArray> texts) {
    if (!Reserve(std::ssize(texts), BytesOf(texts))) return false;
    char* out = values_->mutable_data_as<char>();
    const int64_t start = end_;
    for (const ByteArray& text : texts) {
      std::copy_n(text.ptr, text.len, out + end_);
      ends_->mutable_data_as<uint32_t>()[count_++] = end_ += text.len;
    }
    return AreSound(texts, {out + start, out + end_});
  }

  bool SetDictionary(std::span<const ByteArray> texts) {
    // A page has less than 2 GiB.
    dictionary_ = Allocate(BytesOf(texts) + kSlack);
    entries_ = Allocate(static_cast<int64_t>(texts.size() * sizeof(Entry)));
    char* out = dictionary_->mutable_data_as<char>();
    auto* entry = entries_->mutable_data_as<Entry>();
    uint32_t end = 0;
    for (const ByteArray& text : texts) {
      std::copy_n(text.ptr, text.len, out + end);
      *entry++ = {end, text.len};
      end += text.len;
    }
    std::memset(out + end, 0, kSlack);
    return AreSound(texts, {out, end});
  }

  bool AddCoded(std::span<const int32_t> codes) {
    const auto entries = entries_->span_as<Entry>();
    int64_t bytes = 0;
    for (const uint32_t code : codes) {
      if (code >= entries.size()) return false;
      bytes += entries[code].size;
    }
    if (!Reserve(std::ssize(codes), bytes)) return false;
    const char* from = dictionary_->data_as<char>();
    char* out = values_->mutable_data_as<char>();
    uint32_t* ends = ends_->mutable_data_as<uint32_t>() + count_;
    auto end = static_cast<uint32_t>(end_);
    for (const int32_t code : codes) {
      const auto [start, size] = entries[code];
      // A copy of fixed size needs no branch that depends on the text.
      std::memcpy(out + end, from + start, kSlack);
      if (size > kSlack) std::memcpy(out + end, from + start, size);
      *ends++ = end += size;
    }
    end_ = end;
    count_ += std::ssize(codes);
    return true;
  }

  const int64_t rows_;
  const NotedPages& pages_;
  const Buffer ends_;
  const Buffer values_ = Allocate(kSlack);
  int64_t count_ = 0;
  int64_t end_ = 0;
  Buffer dictionary_;
  Buffer entries_;
};

template <typename Values>
bool Decode(parquet::ColumnReader& untyped, Values values, bool nullable,
            int64_t skipped, int64_t rows, Partition& out) {
  auto& reader = static_cast<typename Values::Reader&>(untyped);
  if (skipped > 0 && reader.Skip(skipped) != skipped) return false;
  const Buffer flags = Allocate(nullable ? rows : 0);
  auto* nulls = flags->mutable_data_as<char>();
  std::fill_n(nulls, flags->size(), 0);
  Step<int16_t> levels;
  for (int64_t done = 0; done < rows;) {
    // This moves on to the next page, if one is due.
    if (!reader.HasNext()) return false;
    const Taken taken =
        values.Read(reader, std::min(kStep, rows - done), levels.data());
    if (taken.rows == 0) return false;
    if (taken.values != taken.rows) {
      // Too few values for their levels mean damage, and not nulls.
      if (!nullable || reader.descr()->max_definition_level() == 0 ||
          std::count(levels.begin(), levels.begin() + taken.rows, 0) !=
              taken.rows - taken.values)
        return false;
      for (int64_t i = 0; i < taken.rows; ++i)
        nulls[done + i] = levels[i] == 0 ? 1 : 0;
    }
    done += taken.rows;
  }
  Chunk chunk = {.nulls = nullable ? Keep(flags, out) : nullptr};
  values.Finish(rows, chunk, out);
  out.chunks.push_back(chunk);
  return true;
}

}  // namespace

bool SuitsFlat(const parquet::RowGroupMetaData& group, int leaf,
               const v1::Field& field) {
  if (leaf >= group.num_columns()) return false;
  const parquet::ColumnDescriptor& column = *group.schema()->Column(leaf);
  if (column.physical_type() != PhysicalType(field) ||
      column.max_repetition_level() > 0 || column.max_definition_level() > 1)
    return false;
  return !IsVariable(field) ||
         group.ColumnChunk(leaf)->total_uncompressed_size() / kMostMeanBytes <=
             group.num_rows();
}

bool DecodeFlat(const parquet::ColumnDescriptor& column,
                std::unique_ptr<parquet::PageReader> pages,
                const v1::Field& field, int64_t skipped, int64_t rows,
                Partition& out) {
  auto owned = std::make_unique<NotedPages>(std::move(pages));
  const NotedPages& noted = *owned;
  const auto reader =
      parquet::ColumnReader::Make(&column, std::move(owned), Pool());
  auto decode = [&](auto values) {
    return Decode(*reader, std::move(values), field.nullable(), skipped, rows,
                  out);
  };
  switch (column.physical_type()) {
    case parquet::Type::BYTE_ARRAY:
      return decode(Texts(rows, noted));
    case parquet::Type::BOOLEAN:
      return decode(Numbers<parquet::BooleanType>(rows));
    case parquet::Type::FLOAT:
      return decode(Numbers<parquet::FloatType>(rows));
    case parquet::Type::DOUBLE:
      return decode(Numbers<parquet::DoubleType>(rows));
    case parquet::Type::INT64:
      return decode(Numbers<parquet::Int64Type>(rows));
    default:
      if (RowBytes(field) == 1)
        return decode(Numbers<parquet::Int32Type, uint8_t>(rows));
      if (RowBytes(field) == 2)
        return decode(Numbers<parquet::Int32Type, uint16_t>(rows));
      return decode(Numbers<parquet::Int32Type>(rows));
  }
}

}  // namespace croupier::ingest
