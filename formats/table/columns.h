// The columns of an Arrow schema, as a user names them.

#ifndef CROUPIER_FORMATS_TABLE_COLUMNS_H_
#define CROUPIER_FORMATS_TABLE_COLUMNS_H_

#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "formats/input.h"
#include "proto/export.pb.h"

namespace croupier::ingest {

using ArrayPtr = std::shared_ptr<arrow::Array>;

// Returns the memory pool that Arrow decodes into, which holds at most
// kMaxDecodedBytes.
arrow::MemoryPool* Pool();

// While a PoolScope lives, Pool() on this thread is one that holds at most
// `most_bytes`. What it has allocated may outlive the scope only along with
// pool().
class PoolScope {
 public:
  explicit PoolScope(int64_t most_bytes);
  ~PoolScope();

  const std::shared_ptr<arrow::MemoryPool>& pool() const { return pool_; }

 private:
  std::shared_ptr<arrow::MemoryPool> pool_;
  arrow::MemoryPool* const outer_;
};

struct Column {
  // A struct's parts are named "whole.part".
  std::string name;
  // The top-level column that is or contains this column, and the field indices
  // that lead down from there.
  std::string top;
  std::vector<int> path;
  // The index of the column's first leaf among all the schema's leaves, as
  // Parquet counts them.
  int leaf = 0;
  std::shared_ptr<arrow::DataType> type;
  // What the file says about the column beyond its type.
  v1::ExportedColumn hint;
  bool as_text = false;
  bool as_tensor = false;
  // Whether the column is the bytes, or the path, of a Hugging Face image or
  // sound.
  bool is_file = false;
  bool is_file_path = false;
  // Whether the column is the index of a pandas table.
  bool is_index = false;
  // Whether the column counts pandas' periods, such as months, since 1970.
  bool is_period = false;
  // Whether its field stays without nulls even under --nullable.
  bool never_null = false;
  // Whether it has references in place of its values: see link/references.h.
  bool is_reference = false;
  // Whether this table lacks the column, which then reads as nulls.
  bool absent = false;
};

// A reader sets Column::is_index or Column::never_null by giving the Arrow
// field a value under one of these keys.
inline constexpr char kIndexKey[] = "croupier:index";
inline constexpr char kNeverNullKey[] = "croupier:never-null";

// Returns the field, marked as one of references if the files are being linked.
std::shared_ptr<arrow::Field> AsReferences(
    const Settings& settings, const std::shared_ptr<arrow::Field>& field);

// Returns whether the type is Hugging Face's for an image or a sound.
bool IsFileType(const arrow::DataType& type);
// Returns the error for such a value that has only its file's path.
absl::Status PathWithoutBytes();

// Returns the columns that are not dropped, with structs taken apart.
absl::StatusOr<std::vector<Column>> ColumnsOf(const arrow::Schema& schema,
                                              const ColumnSettings& settings);

// Returns the name of a pandas index that was stored as a range, and so has no
// column. Returns "" if there is none.
std::string UnstoredIndex(const arrow::Schema& schema);

// Returns whether a flag gives the column a role, such as the label's.
bool HasRole(const ColumnSettings& settings, std::string_view name);

// Whether a flag's list has the name, in any letter case.
bool IsListed(const std::vector<std::string>& list, std::string_view name);

int CountLeaves(const arrow::DataType& type);

// Strips any dictionary or extension wrapper from a type or an array. Arrow's
// tensors become nested lists of fixed sizes, in their logical shape.
std::shared_ptr<arrow::DataType> Bare(std::shared_ptr<arrow::DataType> type);
absl::StatusOr<ArrayPtr> Bare(const ArrayPtr& array);

// Returns a column's values in a batch. The parts of a null struct are null.
absl::StatusOr<ArrayPtr> ValuesOf(const arrow::RecordBatch& batch,
                                  const Column& column);

// Wraps an array's elements in lists of fixed sizes, so that each value has
// `shape`.
ArrayPtr Nest(ArrayPtr elements, int64_t length,
              std::span<const int64_t> shape);

// Converts an array to `type`. Fails if a value would change, except that
// floats may be rounded. With `round`, integers may be rounded to floats too.
absl::StatusOr<ArrayPtr> Cast(const ArrayPtr& array,
                              const std::shared_ptr<arrow::DataType>& type,
                              bool round = false);

// Returns `field` with `hint` in its metadata, from where ColumnsOf reads
// Column::hint.
std::shared_ptr<arrow::Field> WithHint(
    const std::shared_ptr<arrow::Field>& field, v1::ExportedColumn hint);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_TABLE_COLUMNS_H_
