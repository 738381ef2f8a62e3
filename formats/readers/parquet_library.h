// What the readers of Parquet share in using its library.

#ifndef CROUPIER_FORMATS_READERS_PARQUET_LIBRARY_H_
#define CROUPIER_FORMATS_READERS_PARQUET_LIBRARY_H_

#include <parquet/arrow/reader.h>
#include <parquet/exception.h>
#include <parquet/properties.h>

#include "formats/arrow_status.h"
#include "formats/table/columns.h"

namespace croupier::ingest {

// Runs `work` and turns exceptions into a status, since Parquet's library also
// reports damage by throwing.
template <typename Work>
auto Catching(Work work) -> decltype(work()) {
  try {
    return work();
  } catch (const parquet::ParquetStatusException& error) {
    return FromArrow(error.status());
  } catch (const std::exception& error) {
    return Invalid("the file is damaged: ", error.what());
  }
}

inline parquet::ReaderProperties PageProperties(const File& file) {
  parquet::ReaderProperties pages(Pool());
  pages.set_page_checksum_verification(true);
  // Without a buffered stream, each row group is read whole.
  pages.enable_buffered_stream();
  pages.set_buffer_size(file.bucket ? 4 * kMiB : 64 * kKiB);
  return pages;
}

inline absl::StatusOr<std::unique_ptr<parquet::arrow::FileReader>>
ArrowReaderOf(std::unique_ptr<parquet::ParquetFileReader> file,
              const ColumnSettings& flags) {
  parquet::ArrowReaderProperties columns(/*use_threads=*/false);
  columns.set_pre_buffer(false);
  columns.set_binary_type(arrow::Type::LARGE_BINARY);
  // Spark's old timestamps overflow in nanoseconds past the year 2262.
  columns.set_coerce_int96_timestamp_unit(flags.timestamp_unit == "ns"
                                              ? arrow::TimeUnit::NANO
                                              : arrow::TimeUnit::MICRO);
  return Unwrap(
      parquet::arrow::FileReader::Make(Pool(), std::move(file), columns));
}

// Returns the leaf columns of each top-level column.
inline std::vector<std::vector<int>> LeavesOf(const arrow::Schema& schema) {
  std::vector<std::vector<int>> all;
  int next = 0;
  for (const auto& field : schema.fields()) {
    for (int& leaf : all.emplace_back(CountLeaves(*field->type())))
      leaf = next++;
  }
  return all;
}

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_READERS_PARQUET_LIBRARY_H_
