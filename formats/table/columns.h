// The columns of an Arrow schema, as a user names them.

#ifndef CROUPIER_FORMATS_TABLE_COLUMNS_H_
#define CROUPIER_FORMATS_TABLE_COLUMNS_H_

#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "formats/input.h"
#include "proto/export.pb.h"

namespace croupier::ingest {

using ArrayPtr = std::shared_ptr<arrow::Array>;

// What Arrow decodes into. It holds at most kMaxDecodedBytes.
arrow::MemoryPool* Pool();

struct Column {
  // A struct's parts are named "whole.part".
  std::string name;
  // The top-level column that it is or is in, and the way down to it.
  std::string top;
  std::vector<int> path;
  // The index of its first leaf among all of the schema's, as Parquet counts.
  int leaf = 0;
  std::shared_ptr<arrow::DataType> type;
  // What the file says of it beyond the type.
  v1::ExportedColumn hint;
  bool as_text = false;
  bool as_tensor = false;
  // The two parts of Hugging Face's images and sounds.
  bool is_file = false;
  bool is_file_path = false;
  // Of a pandas table.
  bool is_index = false;
};

// The columns that are not dropped, with structs taken apart.
absl::StatusOr<std::vector<Column>> ColumnsOf(const arrow::Schema& schema,
                                              const ColumnSettings& settings);

// The name of a pandas index that was a range, and so is no column. Or "".
std::string UnstoredIndex(const arrow::Schema& schema);

// Whether a flag's list has the name, in any letter case.
bool IsListed(const std::vector<std::string>& list, std::string_view name);

int CountLeaves(const arrow::DataType& type);

// Without a dictionary or an extension around it.
const std::shared_ptr<arrow::DataType>& Bare(
    const std::shared_ptr<arrow::DataType>& type);
absl::StatusOr<ArrayPtr> Bare(const ArrayPtr& array);

// A part of a null struct is null.
absl::StatusOr<ArrayPtr> ValuesOf(const arrow::RecordBatch& batch,
                                  const Column& column);

// Fails where a value would change, but for a float that is rounded. With
// `round`, integers may be rounded to floats too.
absl::StatusOr<ArrayPtr> Cast(const ArrayPtr& array,
                              const std::shared_ptr<arrow::DataType>& type,
                              bool round = false);

// For Column::hint.
std::shared_ptr<arrow::Field> WithHint(
    const std::shared_ptr<arrow::Field>& field, v1::ExportedColumn hint);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_TABLE_COLUMNS_H_
