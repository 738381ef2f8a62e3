#include "formats/readers/parquet_runs.h"

#include <arrow/io/buffered.h>
#include <arrow/io/memory.h>
#include <parquet/column_reader.h>
#include <parquet/file_reader.h>

#include <map>

#include "base/fingerprint.h"
#include "formats/files/ranges.h"
#include "formats/readers/parquet_flat.h"
#include "formats/readers/parquet_library.h"

namespace croupier::ingest {
namespace {

// A footer takes several times its stored size in memory.
constexpr int64_t kMostFooterBytes = 8 * kMiB;
constexpr size_t kMostFooters = 256;

// The pages that are to be decoded, by their leaf column.
using Streams = std::map<int, std::shared_ptr<arrow::io::InputStream>>;

// The two classes below show Parquet's library a row group that has only those
// pages.
class GroupOfPages final : public parquet::RowGroupReader::Contents {
 public:
  GroupOfPages(const parquet::FileMetaData& file, int number,
               const parquet::ReaderProperties& properties,
               const Streams& streams)
      : file_(file),
        group_(file.RowGroup(number)),
        properties_(properties),
        streams_(streams) {}

  std::unique_ptr<parquet::PageReader> GetColumnPageReader(int leaf) override {
    const auto chunk = group_->ColumnChunk(leaf);
    return parquet::PageReader::Open(
        streams_.at(leaf), chunk->num_values(), chunk->compression(),
        properties_,
        file_.writer_version().VersionLt(
            parquet::ApplicationVersion::PARQUET_CPP_10353_FIXED_VERSION()));
  }
  const parquet::RowGroupMetaData* metadata() const override {
    return group_.get();
  }
  const parquet::ReaderProperties* properties() const override {
    return &properties_;
  }

 private:
  const parquet::FileMetaData& file_;
  const std::unique_ptr<parquet::RowGroupMetaData> group_;
  const parquet::ReaderProperties& properties_;
  const Streams& streams_;
};

class FileOfPages final : public parquet::ParquetFileReader::Contents {
 public:
  FileOfPages(const File& file, std::shared_ptr<parquet::FileMetaData> metadata,
              std::shared_ptr<const Streams> streams)
      : metadata_(std::move(metadata)),
        properties_(PageProperties(file)),
        streams_(std::move(streams)) {}

  void Close() override {}
  std::shared_ptr<parquet::RowGroupReader> GetRowGroup(int number) override {
    return std::make_shared<parquet::RowGroupReader>(
        std::make_unique<GroupOfPages>(*metadata_, number, properties_,
                                       *streams_));
  }
  std::shared_ptr<parquet::FileMetaData> metadata() const override {
    return metadata_;
  }
  std::shared_ptr<parquet::PageIndexReader> GetPageIndexReader() override {
    return nullptr;
  }
  parquet::BloomFilterReader& GetBloomFilterReader() override {
    throw parquet::ParquetException("a run of pages has no Bloom filter");
  }

 private:
  const std::shared_ptr<parquet::FileMetaData> metadata_;
  const parquet::ReaderProperties properties_;
  const std::shared_ptr<const Streams> streams_;
};

// Returns where a whole column chunk lies.
linked::Range ChunkRange(const File& file,
                         const parquet::ColumnChunkMetaData& chunk) {
  int64_t start = chunk.data_page_offset();
  if (chunk.has_dictionary_page() && chunk.dictionary_page_offset() > 0)
    start = std::min(start, chunk.dictionary_page_offset());
  start = std::clamp<int64_t>(start, 0, file.size);
  // Old writers left the header of the dictionary out of the size.
  return RangeOf(start,
                 std::min(std::clamp<int64_t>(chunk.total_compressed_size(), 0,
                                              file.size) +
                              100,
                          file.size - start));
}

// A page index has no checksum, and one that is wrong would shift a column
// against the others. So the rows are counted by the pages' own headers, which
// state them unless they are lists in the first version of the format.
absl::Status CheckRows(const File& file, const parquet::RowGroupMetaData& group,
                       int leaf, const std::shared_ptr<arrow::Buffer>& bytes,
                       int64_t due) {
  const auto chunk = group.ColumnChunk(leaf);
  const bool flat = group.schema()->Column(leaf)->max_repetition_level() == 0;
  // No page is decompressed, since each is passed over.
  const auto pages = parquet::PageReader::Open(
      std::make_shared<arrow::io::BufferReader>(bytes), chunk->num_values(),
      chunk->compression(), PageProperties(file));
  int64_t rows = 0;
  bool stated = true;
  pages->set_data_page_filter([&](const parquet::DataPageStats& page) {
    stated &= flat || page.num_rows;
    rows += page.num_rows.value_or(page.num_values);
    return true;
  });
  while (pages->NextPage()) {
  }
  if (!stated || rows == due) return absl::OkStatus();
  return Invalid("its page index is wrong: pages that should have ", due,
                 " rows have ", rows, "; ingest the file");
}

absl::Status Fetch(const File& file, const linked::Location& location,
                   const parquet::RowGroupMetaData& group,
                   const std::vector<int>& leaves, Streams& streams) {
  const linked::ParquetRun& run = location.parquet();
  std::vector<RangeRead> reads;
  std::map<int, std::shared_ptr<arrow::Buffer>> runs;
  for (const int leaf : leaves) {
    const bool indexed = leaf < run.leaves_size();
    const linked::Range data = indexed
                                   ? run.leaves(leaf).data()
                                   : ChunkRange(file, *group.ColumnChunk(leaf));
    const linked::Range dictionary =
        indexed ? run.leaves(leaf).dictionary() : linked::Range();
    if (!indexed && location.rows() < group.num_rows()) {
      // The chunk may be of any size, and only its start may be needed.
      CROUPIER_ASSIGN_OR_RETURN(const auto opened, OpenFile(file));
      CROUPIER_ASSIGN_OR_RETURN(const auto stream,
                                Unwrap(arrow::io::RandomAccessFile::GetStream(
                                    opened, data.offset(), data.size())));
      CROUPIER_ASSIGN_OR_RETURN(
          streams[leaf], Unwrap(arrow::io::BufferedInputStream::Create(
                             std::clamp<int64_t>(data.size(), 1, kMiB), Pool(),
                             stream, data.size())));
      continue;
    }
    CROUPIER_ASSIGN_OR_RETURN(
        const std::shared_ptr<arrow::Buffer> bytes,
        Unwrap(arrow::AllocateBuffer(dictionary.size() + data.size(), Pool())));
    char* out = bytes->mutable_data_as<char>();
    reads.push_back({dictionary.offset(), dictionary.size(), out});
    reads.push_back({data.offset(), data.size(), out + dictionary.size()});
    streams[leaf] = std::make_shared<arrow::io::BufferReader>(bytes);
    if (indexed) runs[leaf] = arrow::SliceBuffer(bytes, dictionary.size());
  }
  CROUPIER_RETURN_IF_ERROR(ReadRanges(file, std::move(reads)));
  for (const auto& [leaf, bytes] : runs)
    CROUPIER_RETURN_IF_ERROR(
        CheckRows(file, group, leaf, bytes, run.leaves(leaf).rows()));
  return absl::OkStatus();
}

// Returns how many rows of the fetched pages come before the partition's.
int64_t RowsBefore(const linked::Location& location, int leaf) {
  const linked::ParquetRun& run = location.parquet();
  return location.skipped() -
         (leaf < run.leaves_size() ? run.leaves(leaf).first_row() : 0);
}

// Decodes `rows` values of one top-level column, after `skipped` others.
absl::StatusOr<ArrayPtr> Decode(parquet::arrow::FileReader& reader, int group,
                                const std::vector<int>& leaves, int64_t skipped,
                                int64_t rows) {
  CROUPIER_ASSIGN_OR_RETURN(
      const auto batches, Unwrap(reader.GetRecordBatchReader({group}, leaves)));
  arrow::ArrayVector parts;
  for (int64_t done = 0; done < skipped + rows;) {
    reader.set_batch_size(
        done < skipped ? std::min(skipped - done, std::max<int64_t>(rows, 16))
                       : skipped + rows - done);
    CROUPIER_ASSIGN_OR_RETURN(const auto batch, Unwrap(batches->Next()));
    if (!batch || batch->num_rows() == 0)
      return Invalid("the file is damaged: row group ", group, " lacks rows");
    CROUPIER_RETURN_IF_ERROR(FromArrow(batch->Validate()));
    if (done >= skipped) parts.push_back(batch->column(0));
    done += batch->num_rows();
  }
  return parts.size() == 1 ? parts[0]
                           : Unwrap(arrow::Concatenate(parts, Pool()));
}

absl::StatusOr<std::shared_ptr<arrow::RecordBatch>> ReadRun(
    const File& file, const linked::Location& location,
    parquet::arrow::FileReader& reader, const arrow::Schema& schema,
    const std::set<std::string>& wanted, Streams& streams) {
  const linked::ParquetRun& run = location.parquet();
  const auto columns = LeavesOf(schema);
  std::vector<int> tops;
  std::vector<int> leaves;
  for (int i = 0; i < schema.num_fields(); ++i) {
    if (!wanted.contains(schema.field(i)->name())) continue;
    tops.push_back(i);
    leaves.insert(leaves.end(), columns[i].begin(), columns[i].end());
  }
  CROUPIER_RETURN_IF_ERROR(
      Fetch(file, location,
            *reader.parquet_reader()->metadata()->RowGroup(run.row_group()),
            leaves, streams));
  arrow::FieldVector fields;
  arrow::ArrayVector arrays;
  for (const int top : tops) {
    CROUPIER_ASSIGN_OR_RETURN(
        arrays.emplace_back(),
        Decode(reader, run.row_group(), columns[top],
               RowsBefore(location, columns[top][0]), location.rows()));
    fields.push_back(schema.field(top));
    for (const int done : columns[top]) streams.erase(done);
  }
  auto batch =
      arrow::RecordBatch::Make(arrow::schema(fields), location.rows(), arrays);
  CROUPIER_RETURN_IF_ERROR(FromArrow(batch->Validate()));
  return batch;
}

}  // namespace

struct ParquetRuns::Footer {
  std::string hash;
  int64_t bytes;
  std::shared_ptr<parquet::FileMetaData> metadata;
};

absl::StatusOr<std::shared_ptr<const ParquetRuns::Footer>>
ParquetRuns::FooterOf(const File& file, const linked::ParquetRun& run) {
  {
    absl::MutexLock lock(mutex_);
    const auto found = std::ranges::find(footers_, run.footer(), &Footer::hash);
    if (found != footers_.end()) {
      footers_.splice(footers_.begin(), footers_, found);
      return *found;
    }
  }
  CROUPIER_ASSIGN_OR_RETURN(
      const auto bytes,
      ReadRange(file,
                RangeOf(file.size - 8 - run.footer_bytes(), run.footer_bytes()),
                Pool()));
  if (Fingerprint::Of(std::string_view(*bytes)).bytes() != run.footer())
    return Invalid("its footer is not the one that was linked");
  auto size = static_cast<uint32_t>(bytes->size());
  auto footer = std::make_shared<const Footer>(
      run.footer(), bytes->size(),
      parquet::FileMetaData::Make(bytes->data(), &size));
  absl::MutexLock lock(mutex_);
  footers_.push_front(footer);
  bytes_ += footer->bytes;
  while (footers_.size() > 1 &&
         (bytes_ > kMostFooterBytes || footers_.size() > kMostFooters)) {
    bytes_ -= footers_.back()->bytes;
    footers_.pop_back();
  }
  return footer;
}

absl::StatusOr<Table> ParquetRuns::Open(const File& file,
                                        const linked::Location& location,
                                        const ColumnSettings& flags) {
  return Catching([&]() -> absl::StatusOr<Table> {
    CROUPIER_ASSIGN_OR_RETURN(const auto footer,
                              FooterOf(file, location.parquet()));
    const auto streams = std::make_shared<Streams>();
    auto pages = std::make_unique<parquet::ParquetFileReader>();
    pages->Open(std::make_unique<FileOfPages>(file, footer->metadata, streams));
    CROUPIER_ASSIGN_OR_RETURN(
        const std::shared_ptr<parquet::arrow::FileReader> reader,
        ArrowReaderOf(std::move(pages), flags));
    Table table;
    CROUPIER_RETURN_IF_ERROR(FromArrow(reader->GetSchema(&table.schema)));
    table.read = [&file, &location, reader, streams, schema = table.schema](
                     const std::set<std::string>& wanted,
                     const RowVisitor& visit) -> absl::Status {
      CROUPIER_ASSIGN_OR_RETURN(const auto batch, Catching([&] {
                                  return ReadRun(file, location, *reader,
                                                 *schema, wanted, *streams);
                                }));
      return visit({batch, NumberedRows(location.first_row())}).status();
    };
    return table;
  });
}

absl::StatusOr<std::optional<Partition>> ParquetRuns::ReadFlat(
    const File& file, const linked::Location& location,
    std::span<const FlatColumn> columns) {
  return Catching([&]() -> absl::StatusOr<std::optional<Partition>> {
    CROUPIER_ASSIGN_OR_RETURN(const auto footer,
                              FooterOf(file, location.parquet()));
    const parquet::ReaderProperties properties = PageProperties(file);
    Streams streams;
    GroupOfPages group(*footer->metadata, location.parquet().row_group(),
                       properties, streams);
    std::vector<int> leaves;
    for (const auto& [leaf, field] : columns) {
      if (!SuitsFlat(*group.metadata(), leaf, *field) ||
          std::ranges::count(leaves, leaf) > 0)
        return std::nullopt;
      leaves.push_back(leaf);
    }
    CROUPIER_RETURN_IF_ERROR(
        Fetch(file, location, *group.metadata(), leaves, streams));
    Partition read;
    for (const auto& [leaf, field] : columns) {
      if (!DecodeFlat(*footer->metadata->schema()->Column(leaf),
                      group.GetColumnPageReader(leaf), *field,
                      RowsBefore(location, leaf), location.rows(), read))
        return std::nullopt;
      streams.erase(leaf);
    }
    return read;
  });
}

}  // namespace croupier::ingest
