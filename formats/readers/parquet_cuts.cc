#include "formats/readers/parquet_cuts.h"

#include <parquet/page_index.h>
#include <parquet/size_statistics.h>
#include <parquet/statistics.h>

#include <algorithm>
#include <vector>

#include "absl/numeric/int128.h"
#include "base/fingerprint.h"
#include "formats/files/ranges.h"
#include "formats/link/cuts.h"
#include "formats/readers/parquet_library.h"

namespace croupier::ingest {
namespace {

// No honest column of a row group comes near these, and no sum can overflow.
constexpr int64_t kMostValues = int64_t{1} << 36;
constexpr int64_t kMostBytes = int64_t{1} << 44;

// Estimates the size of a column chunk's values once they are decoded.
int64_t DecodedBytes(const parquet::ColumnChunkMetaData& chunk,
                     const parquet::ColumnDescriptor& leaf) {
  const int64_t values =
      std::clamp<int64_t>(chunk.num_values(), 0, kMostValues);
  absl::int128 bytes = chunk.total_uncompressed_size();
  if (leaf.logical_type()->is_int()) {
    bytes = values *
            static_cast<const parquet::IntLogicalType&>(*leaf.logical_type())
                .bit_width() /
            8;
  } else if (chunk.type() == parquet::Type::FIXED_LEN_BYTE_ARRAY) {
    bytes = absl::int128(values) * leaf.type_length();
  } else if (chunk.type() != parquet::Type::BYTE_ARRAY) {
    bytes = values * parquet::GetTypeByteSize(chunk.type());
  } else if (const auto sizes = chunk.size_statistics();
             sizes && sizes->unencoded_byte_array_data_bytes) {
    bytes = sizes->unencoded_byte_array_data_bytes.value_or(0);
  } else if (const auto bounds = chunk.encoded_statistics();
             bounds && chunk.has_dictionary_page()) {
    // A dictionary hides the lengths, so the two bounds stand for the rest.
    bytes =
        std::max(bytes, absl::int128(values) *
                            (bounds->min().size() + bounds->max().size()) / 2);
  }
  return static_cast<int64_t>(std::clamp<absl::int128>(bytes, 0, kMostBytes));
}

// One leaf column of a row group that has a page index.
struct Leaf {
  std::vector<parquet::PageLocation> pages;
  linked::Range dictionary;
  // The pages from this one on do without the dictionary.
  int64_t first_plain = INT64_MAX;

  // Returns the page that holds a row.
  int64_t PageOf(int64_t row) const {
    return std::ranges::upper_bound(pages, row, {},
                                    &parquet::PageLocation::first_row_index) -
           pages.begin() - 1;
  }
};

// Returns no leaves unless each has a sound index.
std::vector<Leaf> ReadLeaves(parquet::ParquetFileReader& reader, int number,
                             const parquet::RowGroupMetaData& group) {
  const auto index = reader.GetPageIndexReader()->RowGroup(number);
  std::vector<Leaf> leaves(group.num_columns());
  for (int i = 0; i < group.num_columns(); ++i) {
    const auto offsets = index ? index->GetOffsetIndex(i) : nullptr;
    if (!offsets) return {};
    Leaf& leaf = leaves[i];
    leaf.pages = offsets->page_locations();
    auto disordered = [](const auto& a, const auto& b) {
      return a.first_row_index >= b.first_row_index || a.offset >= b.offset;
    };
    const auto chunk = group.ColumnChunk(i);
    const int64_t start =
        chunk->has_dictionary_page() && chunk->dictionary_page_offset() > 0
            ? chunk->dictionary_page_offset()
            : chunk->data_page_offset();
    if (leaf.pages.empty() || leaf.pages[0].first_row_index != 0 || start < 0 ||
        start > leaf.pages[0].offset || leaf.pages.back().offset > kMostBytes ||
        leaf.pages.back().first_row_index >= group.num_rows() ||
        std::ranges::adjacent_find(leaf.pages, disordered) != leaf.pages.end())
      return {};
    leaf.dictionary = RangeOf(start, leaf.pages[0].offset - start);
    if (chunk->encoding_stats().empty()) continue;
    leaf.first_plain = 0;
    for (const parquet::PageEncodingStats& stats : chunk->encoding_stats()) {
      if (stats.page_type != parquet::PageType::DICTIONARY_PAGE &&
          (stats.encoding == parquet::Encoding::RLE_DICTIONARY ||
           stats.encoding == parquet::Encoding::PLAIN_DICTIONARY))
        leaf.first_plain += stats.count;
    }
  }
  return leaves;
}

// Returns the last row up to `row` at which a page of each of `column` starts.
int64_t CommonStart(const std::vector<Leaf>& leaves,
                    const std::vector<int>& column, int64_t row) {
  for (int64_t before = -1; before != row;) {
    before = row;
    for (const int leaf : column)
      row = leaves[leaf].pages[leaves[leaf].PageOf(row)].first_row_index;
  }
  return row;
}

// Says which pages hold the rows of `unit`.
void AddPages(const std::vector<Leaf>& leaves,
              const std::vector<std::vector<int>>& columns, int64_t group_rows,
              linked::Location& unit) {
  for (const std::vector<int>& column : columns) {
    const int64_t start = CommonStart(leaves, column, unit.skipped());
    for (const int number : column) {
      const Leaf& leaf = leaves[number];
      const int64_t first = leaf.PageOf(start);
      const auto& last =
          leaf.pages[leaf.PageOf(unit.skipped() + unit.rows() - 1)];
      linked::ParquetRun::Pages& pages = *unit.mutable_parquet()->add_leaves();
      pages.set_first_row(start);
      pages.set_rows((&last == &leaf.pages.back()
                          ? group_rows
                          : (&last + 1)->first_row_index) -
                     start);
      const int64_t offset = leaf.pages[first].offset;
      *pages.mutable_data() =
          RangeOf(offset, last.offset + last.compressed_page_size - offset);
      if (first < leaf.first_plain)
        *pages.mutable_dictionary() = leaf.dictionary;
    }
  }
}

// Cuts where the pages of the largest column start, so that those pages are
// decoded once. `whole` is the row group.
absl::Status AddRuns(const v1::PartitionRule& rule,
                     const std::vector<Leaf>& leaves,
                     const std::vector<std::vector<int>>& columns,
                     const std::vector<int>& largest,
                     const linked::Location& whole, FileLayout& layout) {
  auto bytes_of = [&](int64_t rows) {
    return static_cast<int64_t>(absl::int128(whole.variable_bytes()) * rows /
                                whole.rows());
  };
  const std::vector<parquet::PageLocation>& pages = leaves[largest[0]].pages;
  int64_t start = 0;
  for (size_t page = 1; page <= pages.size(); ++page) {
    const int64_t end =
        page < pages.size() ? pages[page].first_row_index : whole.rows();
    // Each run that needs a dictionary decodes it again.
    int64_t least = 0;
    for (const Leaf& leaf : leaves) {
      if (leaf.PageOf(start) < leaf.first_plain)
        least += 4 * leaf.dictionary.size();
    }
    const bool full =
        end - start >= rule.max_samples() ||
        bytes_of(end - start) >= std::max(least, rule.max_bytes() / 4 * 3);
    if (page < pages.size() &&
        !(full && CommonStart(leaves, largest, end) == end))
      continue;
    linked::Location run = whole;
    run.set_skipped(start);
    run.set_rows(end - start);
    run.set_variable_bytes(bytes_of(end - start));
    AddPages(leaves, columns, whole.rows(), run);
    CROUPIER_RETURN_IF_ERROR(AddUnit(rule, std::move(run), layout));
    start = end;
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<FileLayout> CutParquet(const v1::PartitionRule& rule,
                                      const File& file,
                                      parquet::ParquetFileReader& reader,
                                      const arrow::Schema& schema) {
  const auto metadata = reader.metadata();
  // The footer is followed by its size and the mark.
  const int64_t footer_bytes = metadata->size();
  CROUPIER_ASSIGN_OR_RETURN(
      const std::string footer,
      ReadAt(file, file.size - 8 - footer_bytes, footer_bytes));
  FileLayout layout = {.reads_rows = false,
                       .summary = std::string(Fingerprint::Of(footer).bytes())};
  const auto columns = LeavesOf(schema);
  for (int number = 0; number < metadata->num_row_groups(); ++number) {
    const auto group = metadata->RowGroup(number);
    if (group->num_rows() == 0) continue;
    if (group->num_rows() < 0 || group->num_rows() > kMostValues ||
        columns.empty() || group->num_columns() != columns.back().back() + 1)
      return Invalid("the file is damaged: row group ", number,
                     " does not fit its schema");
    std::vector<int64_t> bytes(columns.size());
    for (size_t i = 0; i < columns.size(); ++i) {
      for (const int leaf : columns[i]) {
        const auto chunk = group->ColumnChunk(leaf);
        if (!chunk->file_path().empty() ||
            chunk->num_values() < group->num_rows())
          return Invalid(
              "the file is damaged, or only a summary of others: row group ",
              number, " lacks values");
        bytes[i] += DecodedBytes(*chunk, *metadata->schema()->Column(leaf));
      }
      int64_t& share = layout.shares[schema.field(static_cast<int>(i))->name()];
      share = std::min(share + bytes[i], kMostBytes);
    }
    linked::Location whole;
    whole.set_rows(group->num_rows());
    whole.set_variable_bytes(std::reduce(bytes.begin(), bytes.end()));
    if (whole.variable_bytes() / whole.rows() > kMaxSampleBytes)
      return OverLimit("the rows of row group ", number,
                       " are larger than the limit of ",
                       FormatBytes(kMaxSampleBytes), " for a sample");
    whole.mutable_parquet()->set_row_group(number);
    whole.mutable_parquet()->set_footer_bytes(footer_bytes);
    whole.mutable_parquet()->set_footer(layout.summary);
    const std::vector<Leaf> leaves = ReadLeaves(reader, number, *group);
    const auto& largest =
        columns[std::ranges::max_element(bytes) - bytes.begin()];
    CROUPIER_RETURN_IF_ERROR(leaves.empty() ? AddUnit(rule, whole, layout)
                                            : AddRuns(rule, leaves, columns,
                                                      largest, whole, layout));
  }
  // Old writers left the footer's count at 0.
  if (metadata->num_rows() == 0 || metadata->num_rows() == RowsOf(layout))
    return layout;
  return Invalid("the file is damaged: it holds ", RowsOf(layout), " of the ",
                 metadata->num_rows(), " rows that it announces");
}

}  // namespace croupier::ingest
