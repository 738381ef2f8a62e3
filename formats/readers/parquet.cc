#include "formats/readers/parquet.h"

#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>
#include <parquet/arrow/reader.h>
#include <parquet/column_page.h>
#include <parquet/column_reader.h>
#include <parquet/exception.h>
#include <parquet/file_reader.h>
#include <parquet/statistics.h>

#include <algorithm>
#include <exception>
#include <utility>

#include "base/bytes.h"
#include "formats/arrow_status.h"
#include "formats/readers/parquet_cuts.h"
#include "formats/readers/parquet_library.h"

namespace croupier::ingest {
namespace {

using Reader = parquet::arrow::FileReader;

// Returns whether the column has nulls, if the file's statistics tell. For a
// list they cannot prove a null, since they count empty lists among the nulls.
std::optional<bool> HasNulls(const parquet::FileMetaData& file,
                             const Column& column) {
  const parquet::ColumnDescriptor& leaf = *file.schema()->Column(column.leaf);
  if (leaf.max_definition_level() == 0) return false;
  for (int i = 0; i < file.num_row_groups(); ++i) {
    const auto group = file.RowGroup(i);
    if (group->num_rows() == 0) continue;
    const auto statistics =
        group->ColumnChunk(column.leaf)->encoded_statistics();
    if (!statistics || !statistics->has_null_count) return std::nullopt;
    if (statistics->null_count == 0) continue;
    return arrow::is_nested(Bare(column.type)->id()) ? std::nullopt
                                                     : std::optional(true);
  }
  return false;
}

absl::Status CheckSizes(const parquet::FileMetaData& file,
                        const std::vector<int>& leaves) {
  int64_t before = 0;
  for (int i = 0; i < file.num_row_groups(); ++i) {
    const auto group = file.RowGroup(i);
    for (int leaf : leaves) {
      const auto chunk = group->ColumnChunk(leaf);
      const int64_t least = chunk->type() == parquet::Type::BYTE_ARRAY
                                ? chunk->total_uncompressed_size()
                                : chunk->num_values();
      // The extra MiB allows for page headers, which may repeat values as the
      // page's bounds.
      if (least / std::max<int64_t>(group->num_rows(), 1) <=
          kMaxSampleBytes + kMiB)
        continue;
      return OverLimit("from row ", before + 1, " on, column ",
                       Quote(chunk->path_in_schema()->ToDotString()),
                       " expands past the limit of ",
                       FormatBytes(kMaxSampleBytes), " for a sample");
    }
    before += group->num_rows();
  }
  return absl::OkStatus();
}

// Returns the most rows that a batch from this row group should have. Even a
// small dictionary may hold a long value that later rows repeat.
int64_t MostRows(parquet::RowGroupReader& group,
                 const std::vector<int>& leaves) {
  constexpr int64_t kBatchBytes = 64 * kMiB;
  int64_t row_bytes = 1;
  for (const int leaf : leaves) {
    const auto chunk = group.metadata()->ColumnChunk(leaf);
    if (chunk->type() != parquet::Type::BYTE_ARRAY ||
        !chunk->has_dictionary_page() ||
        chunk->data_page_offset() - chunk->dictionary_page_offset() > 4 * kMiB)
      continue;
    const auto pages = group.GetColumnPageReader(leaf);
    const auto page = pages->NextPage();
    if (!page || page->type() != parquet::PageType::DICTIONARY_PAGE) continue;
    // In a dictionary page, each value comes after its 4-byte length.
    const std::string_view values(*page->buffer());
    int64_t longest = 0;
    for (size_t at = 0; at + 4 <= values.size();
         at += size_t{4} + Load<uint32_t>(&values[at]))
      longest = std::max<int64_t>(longest, Load<uint32_t>(&values[at]));
    row_bytes += longest;
  }
  return std::clamp<int64_t>(kBatchBytes / row_bytes, 1, kBatchRows);
}

absl::Status Read(const File& file, Reader& reader, const arrow::Schema& schema,
                  const std::set<std::string>& wanted,
                  const RowVisitor& visit) {
  const auto metadata = reader.parquet_reader()->metadata();
  std::vector<int> leaves;
  const auto all = LeavesOf(schema);
  for (int i = 0; i < schema.num_fields(); ++i) {
    if (wanted.contains(schema.field(i)->name()))
      leaves.insert(leaves.end(), all[i].begin(), all[i].end());
  }
  CROUPIER_RETURN_IF_ERROR(CheckSizes(*metadata, leaves));
  // Sizes on disk tell little: a dictionary may repeat a value of any length.
  // So batches start small, and grow until they are large enough.
  int64_t rows = 8;
  int64_t done = 0;
  for (int group = 0; group < metadata->num_row_groups(); ++group) {
    const int64_t most =
        MostRows(*reader.parquet_reader()->RowGroup(group), leaves);
    reader.set_batch_size(leaves.empty() ? most : std::min(rows, most));
    CROUPIER_ASSIGN_OR_RETURN(
        const auto batches,
        Unwrap(reader.GetRecordBatchReader({group}, leaves)));
    while (true) {
      CROUPIER_ASSIGN_OR_RETURN(
          const auto batch,
          Annotate(Unwrap(batches->Next()),
                   absl::StrCat("from row ", done + 1, " on")));
      if (!batch) break;
      CROUPIER_RETURN_IF_ERROR(FromArrow(batch->Validate()));
      const double share =
          static_cast<double>(done) /
          static_cast<double>(std::max(metadata->num_rows(), done + 1));
      CROUPIER_ASSIGN_OR_RETURN(
          const bool more,
          visit(
              {batch, NumberedRows(done),
               static_cast<int64_t>(share * static_cast<double>(file.size))}));
      if (!more) return absl::OkStatus();
      done += batch->num_rows();
      const int64_t fitting =
          kMiB * batch->num_rows() / (arrow::util::TotalBufferSize(*batch) + 1);
      rows = std::clamp<int64_t>(fitting, 1, std::min(2 * rows, most));
      reader.set_batch_size(rows);
    }
  }
  // Old writers left the footer's count at 0.
  int64_t announced = 0;
  for (int group = 0; group < metadata->num_row_groups(); ++group)
    announced += metadata->RowGroup(group)->num_rows();
  if (metadata->num_rows() != 0 && done == announced)
    announced = metadata->num_rows();
  if (done == announced) return absl::OkStatus();
  return Invalid("the file is damaged: it holds ", done, " of the ", announced,
                 " rows that it announces");
}

absl::StatusOr<Table> Open(const File& file, const Settings& settings,
                           bool& has_int96) {
  CROUPIER_ASSIGN_OR_RETURN(const auto opened, OpenFile(file));
  CROUPIER_ASSIGN_OR_RETURN(const std::shared_ptr<Reader> reader,
                            ArrowReaderOf(parquet::ParquetFileReader::Open(
                                              opened, PageProperties(file)),
                                          settings.columns));
  const parquet::SchemaDescriptor& leaves =
      *reader->parquet_reader()->metadata()->schema();
  for (int i = 0; i < leaves.num_columns(); ++i)
    has_int96 |= leaves.Column(i)->physical_type() == parquet::Type::INT96;
  Table table;
  CROUPIER_RETURN_IF_ERROR(FromArrow(reader->GetSchema(&table.schema)));
  table.has_nulls = [reader](const Column& column) {
    return Catching([&]() -> absl::StatusOr<std::optional<bool>> {
             return HasNulls(*reader->parquet_reader()->metadata(), column);
           })
        .value_or(std::nullopt);
  };
  table.read = [&file, reader, schema = table.schema](
                   const std::set<std::string>& wanted,
                   const RowVisitor& visit) {
    return Catching(
        [&] { return Read(file, *reader, *schema, wanted, visit); });
  };
  table.cut = [&file, &settings, reader, schema = table.schema] {
    return Catching([&] {
      return CutParquet(settings.link->rule, file, *reader->parquet_reader(),
                        *schema);
    });
  };
  return table;
}

}  // namespace

absl::StatusOr<std::set<std::string>> FilesInSummary(const File& summary) {
  return Catching([&]() -> absl::StatusOr<std::set<std::string>> {
    CROUPIER_ASSIGN_OR_RETURN(const auto opened, OpenFile(summary));
    const auto metadata = parquet::ReadMetaData(opened);
    std::set<std::string> paths;
    for (int group = 0; group < metadata->num_row_groups(); ++group)
      paths.insert(metadata->RowGroup(group)->ColumnChunk(0)->file_path());
    paths.erase("");
    return paths;
  });
}

absl::StatusOr<TableOpener> OpenParquet(const Settings& settings) {
  return [&settings, has_int96 = std::make_shared<bool>()](size_t index) {
    const bool noted = *has_int96;
    auto table = Catching(
        [&] { return Open(settings.files[index], settings, *has_int96); });
    if (*has_int96 && !noted && settings.columns.timestamp_unit != "ns")
      settings.note(
          "INT96 timestamps are read to the microsecond; --timestamp-unit ns "
          "keeps any finer part");
    return table;
  };
}

}  // namespace croupier::ingest
