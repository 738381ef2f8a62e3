#ifndef CROUPIER_FORMATS_TABLE_ROW_BUILDER_H_
#define CROUPIER_FORMATS_TABLE_ROW_BUILDER_H_

#include <arrow/table_builder.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "formats/table/table.h"

namespace croupier::ingest {

// Gathers rows that are read one at a time into batches.
class RowBuilder {
 public:
  // `visit` must outlive the builder.
  static absl::StatusOr<RowBuilder> Make(
      const std::shared_ptr<arrow::Schema>& schema, const RowVisitor& visit);

  arrow::ArrayBuilder& column(int index) { return *columns_->GetField(index); }
  // Appends a value to a column of large_binary or large_utf8.
  absl::Status AddString(int index, std::string_view value);

  // Ends a row, giving a null to each column that has no value in it. `bytes`
  // is the row's approximate size, and `done` is how many of the file's bytes
  // have been read. EndRow and Flush return whether to go on reading.
  absl::StatusOr<bool> EndRow(std::string place, int64_t bytes, int64_t done);
  absl::StatusOr<bool> Flush();

 private:
  std::unique_ptr<arrow::RecordBatchBuilder> columns_;
  const RowVisitor* visit_ = nullptr;
  std::vector<std::string> places_;
  int64_t bytes_ = 0;
  int64_t done_ = 0;
};

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_TABLE_ROW_BUILDER_H_
