// The interface through which every format with typed columns is read.

#ifndef CROUPIER_FORMATS_TABLE_TABLE_H_
#define CROUPIER_FORMATS_TABLE_TABLE_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "formats/table/columns.h"

namespace croupier::ingest {

struct Rows {
  std::shared_ptr<arrow::RecordBatch> batch;
  // Describes where a row of the batch is in its file, as in "line 7".
  std::function<std::string(int64_t row)> place;
  // How many of the file's bytes have been read.
  int64_t done = 0;
};

// Takes a batch of rows, and returns whether to go on reading.
using RowVisitor = std::function<absl::StatusOr<bool>(const Rows&)>;

// One file or stream, as Arrow's batches of a few MiB.
struct Table {
  std::shared_ptr<arrow::Schema> schema;
  // Visits the file's batches, which have at least the top-level columns in
  // `wanted`.
  std::function<absl::Status(const std::set<std::string>& wanted,
                             const RowVisitor& visit)>
      read;
  // Returns whether a column has nulls, if that is known without reading the
  // column.
  std::function<std::optional<bool>(const Column&)> has_nulls =
      [](const Column&) { return std::nullopt; };
  // For a link, cuts the file into partitions. A format that gives references,
  // or cannot be sought in, has no such function.
  std::function<absl::StatusOr<FileLayout>()> cut;
};

// Opens the settings' file with that index.
using TableOpener = std::function<absl::StatusOr<Table>(size_t index)>;

// All the tables of an input. A call visits them in order, either to settle
// their types or to ingest them.
enum class Pass : bool { kSurvey, kIngest };
using TableVisitor = absl::FunctionRef<absl::Status(const Table&)>;
using Tables = std::function<absl::Status(Pass, TableVisitor)>;

// Returns a Rows::place that counts a file's rows from 1. `before` is the
// number of rows that precede the batch.
inline std::function<std::string(int64_t)> NumberedRows(int64_t before) {
  return
      [before](int64_t row) { return absl::StrCat("row ", before + row + 1); };
}

std::shared_ptr<arrow::RecordBatch> BatchOfNoColumns(int64_t rows);

// Returns a table of rows that have been read, and that follow `before` others.
Table TableOfBatch(const std::shared_ptr<arrow::RecordBatch>& batch,
                   int64_t before);

// The most rows in a batch.
inline constexpr int64_t kBatchRows = 65'536;

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_TABLE_TABLE_H_
