#include "formats/export.h"

#include <arrow/array.h>
#include <arrow/array/builder_binary.h>
#include <arrow/io/file.h>
#include <arrow/record_batch.h>
#include <arrow/util/bit_util.h>
#include <arrow/util/byte_size.h>
#include <fcntl.h>
#include <parquet/arrow/writer.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "base/bytes.h"
#include "base/file_lock.h"
#include "formats/arrow_status.h"
#include "formats/table/table.h"
#include "formats/table/types.h"
#include "samples/schema.h"

namespace croupier::ingest {
namespace {

using Hint = v1::ExportedColumn;
using BufferPtr = std::shared_ptr<arrow::Buffer>;

constexpr int64_t kGroupBytes = 64 * kMiB;

// Returns a buffer that points at `bytes`, which must outlive it.
BufferPtr View(std::string_view bytes) {
  return std::make_shared<arrow::Buffer>(bytes);
}

ArrayPtr Make(std::shared_ptr<arrow::DataType> type, int64_t length,
              arrow::BufferVector buffers, const ArrayPtr& items = nullptr) {
  auto data =
      arrow::ArrayData::Make(std::move(type), length, std::move(buffers));
  if (items) data->child_data = {items->data()};
  return arrow::MakeArray(data);
}

// Returns a bit for each byte, which is 1 where the byte equals `set`.
BufferPtr Bits(std::string_view bytes, char set) {
  std::string bits(CeilDiv(std::ssize(bytes), 8), '\0');
  for (size_t i = 0; i < bytes.size(); ++i)
    arrow::bit_util::SetBitTo(reinterpret_cast<uint8_t*>(bits.data()), i,
                              bytes[i] == set);
  return arrow::Buffer::FromString(std::move(bits));
}

ArrayPtr Numbers(v1::DType dtype, std::string_view bytes,
                 const BufferPtr& valid = nullptr) {
  const int64_t count = std::ssize(bytes) / DTypeBytes(dtype);
  if (dtype != v1::DTYPE_BFLOAT16)
    return Make(
        ArrowType(dtype), count,
        {valid, dtype == v1::DTYPE_BOOL ? Bits(bytes, 1) : View(bytes)});
  std::vector<uint32_t> wide(count);
  for (int64_t i = 0; i < count; ++i)
    wide[i] = uint32_t{Load<uint16_t>(bytes.data(), i)} << 16;
  return Make(ArrowType(dtype), count,
              {valid, arrow::Buffer::FromVector(std::move(wide))});
}

ArrayPtr ArrayOf(const FieldView& view, int64_t count) {
  const v1::Field& field = view.field();
  const BufferPtr valid =
      field.nullable() ? Bits(AsBytes(view.nulls()), 0) : nullptr;
  BufferPtr offsets = View(AsBytes(view.offsets()));
  if (field.dtype() == v1::DTYPE_UNSPECIFIED) {
    return Make(field.kind() == v1::Field::TEXT ? arrow::large_utf8()
                                                : arrow::large_binary(),
                count, {valid, offsets, View(view.bytes())});
  }
  if (IsScalar(field)) return Numbers(field.dtype(), view.bytes(), valid);
  // Many readers of Parquet fail on a null among lists of a fixed size.
  const bool as_list = !IsVariable(field) && field.nullable();
  ArrayPtr array = Numbers(field.dtype(), view.bytes());
  if (as_list) {
    std::string values;
    std::vector<int64_t> ends = {0};
    for (int64_t row = 0; row < count; ++row) {
      if (!view.is_null(row)) values += view.bytes(row);
      ends.push_back(ends.back() + (view.is_null(row) ? 0 : field.shape(0)));
    }
    offsets = arrow::Buffer::FromVector(std::move(ends));
    const BufferPtr kept = arrow::Buffer::FromString(std::move(values));
    array = Numbers(field.dtype(), std::string_view(*kept));
    if (field.dtype() != v1::DTYPE_BOOL && field.dtype() != v1::DTYPE_BFLOAT16)
      array->data()->buffers[1] = kept;
  }
  for (int axis = field.shape_size() - 1; axis >= (as_list ? 1 : 0); --axis) {
    const auto extent = static_cast<int32_t>(field.shape(axis));
    array = Make(arrow::fixed_size_list(array->type(), extent),
                 array->length() / extent, {nullptr}, array);
  }
  if (!IsVariable(field) && !as_list) return array;
  return Make(arrow::large_list(array->type()), count, {valid, offsets}, array);
}

std::shared_ptr<arrow::DataType> TypeOf(const v1::Field& field) {
  if (field.kind() == v1::Field::TEXT) return arrow::large_utf8();
  if (field.kind() == v1::Field::BYTES) return arrow::large_binary();
  const bool as_list =
      !IsVariable(field) && field.nullable() && !field.shape().empty();
  auto type = ArrowType(field.dtype());
  for (int axis = field.shape_size() - 1; axis >= (as_list ? 1 : 0); --axis)
    type =
        arrow::fixed_size_list(type, static_cast<int32_t>(field.shape(axis)));
  return IsVariable(field) || as_list ? arrow::large_list(type) : type;
}

std::shared_ptr<arrow::Schema> SchemaOf(const v1::SourceInfo& source) {
  const v1::Schema& schema = source.schema();
  arrow::FieldVector fields;
  auto add = [&](std::string name, Hint::Role role,
                 std::shared_ptr<arrow::DataType> type) {
    while (FindField(schema, name).ok()) name.insert(0, "_");
    Hint hint;
    hint.set_role(role);
    if (role == Hint::KEY)
      *hint.mutable_partition_rule() = source.partition_rule();
    if (role == Hint::LABEL) *hint.mutable_label_names() = source.label_names();
    fields.push_back(WithHint(
        arrow::field(name, std::move(type), /*nullable=*/false), hint));
  };
  add("key", Hint::KEY, arrow::int64());
  if (HasLabels(schema))
    add("label", Hint::LABEL,
        schema.labels() == v1::Schema::NAMED_LABELS ? arrow::utf8()
                                                    : arrow::int64());
  if (schema.timestamps()) add("timestamp", Hint::TIMESTAMP, arrow::int64());
  if (schema.weights()) add("weight", Hint::WEIGHT, arrow::float32());
  if (schema.sources()) add("source", Hint::SOURCE, arrow::int32());
  for (const v1::Field& field : schema.fields()) {
    Hint hint;
    *hint.mutable_field() = field;
    hint.mutable_field()->clear_name();
    fields.push_back(WithHint(
        arrow::field(field.name(), TypeOf(field), field.nullable()), hint));
  }
  return arrow::schema(fields);
}

// Returns an array for each column. The arrays share the samples' memory.
absl::StatusOr<arrow::ArrayVector> ArraysOf(const v1::SourceInfo& source,
                                            const SampleSet& samples) {
  const v1::Schema& schema = source.schema();
  arrow::ArrayVector arrays = {
      Numbers(v1::DTYPE_INT64, AsBytes(samples.keys()))};
  if (schema.labels() == v1::Schema::NAMED_LABELS) {
    arrow::StringBuilder names;
    for (int64_t label : samples.labels()) {
      // A label can be unknown only if its sample was appended after `source`
      // was described.
      const bool known = label >= 0 && label < source.label_names_size();
      CROUPIER_RETURN_IF_ERROR(FromArrow(names.Append(
          known ? source.label_names(static_cast<int>(label)) : "")));
    }
    CROUPIER_ASSIGN_OR_RETURN(arrays.emplace_back(), Unwrap(names.Finish()));
  } else if (HasLabels(schema)) {
    arrays.push_back(Numbers(v1::DTYPE_INT64, AsBytes(samples.labels())));
  }
  if (schema.timestamps())
    arrays.push_back(Numbers(v1::DTYPE_INT64, AsBytes(samples.timestamps())));
  if (schema.weights())
    arrays.push_back(Numbers(v1::DTYPE_FLOAT32, AsBytes(samples.weights())));
  if (schema.sources())
    arrays.push_back(Numbers(v1::DTYPE_INT32, AsBytes(samples.sources())));
  for (int i = 0; i < schema.fields_size(); ++i)
    arrays.push_back(ArrayOf(samples.field(i), samples.size()));
  return arrays;
}

absl::StatusOr<int64_t> WriteRows(const v1::SourceInfo& source,
                                  NextSamples next,
                                  parquet::arrow::FileWriter& writer,
                                  absl::FunctionRef<void(double)> progress) {
  // A mixture of buckets knows only how many buckets it has.
  const int64_t total =
      source.schema().buckets() ? INT64_MAX : source.samples();
  int64_t done = 0;
  int64_t group_bytes = 0;
  while (done < total) {
    CROUPIER_ASSIGN_OR_RETURN(const std::optional<SampleSet> batch, next());
    if (!batch) break;
    CROUPIER_ASSIGN_OR_RETURN(const auto arrays, ArraysOf(source, *batch));
    const auto rows =
        arrow::RecordBatch::Make(writer.schema(), batch->size(), arrays)
            ->Slice(0, total - done);
    if (group_bytes >= kGroupBytes) {
      CROUPIER_RETURN_IF_ERROR(FromArrow(writer.NewBufferedRowGroup()));
      group_bytes = 0;
    }
    CROUPIER_RETURN_IF_ERROR(FromArrow(writer.WriteRecordBatch(*rows)));
    group_bytes += arrow::util::TotalBufferSize(*rows);
    done += rows->num_rows();
    progress(std::min(1.0, static_cast<double>(done) /
                               static_cast<double>(source.samples())));
  }
  return done;
}

}  // namespace

absl::StatusOr<int64_t> Export(const v1::SourceInfo& source, NextSamples next,
                               const std::string& path,
                               absl::FunctionRef<void(double done)> progress) {
  const std::string partial = path + ".partial";
  const std::string context = "cannot write " + Quote(path);
  const int file = open(partial.c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW, 0666);
  if (file < 0) return absl::ErrnoToStatus(errno, context);
  const absl::Cleanup close_file = [file] { close(file); };
  // The lock may have come free because the file is finished and renamed.
  std::error_code gone;
  if (!TryLockFile(file, /*sole=*/true, Quote(partial)) ||
      !std::filesystem::equivalent(partial,
                                   absl::StrCat("/proc/self/fd/", file), gone))
    return Conflict(context, ": another export is writing it");
  absl::Cleanup remove = [&partial] { unlink(partial.c_str()); };
  if (ftruncate(file, 0) != 0) return absl::ErrnoToStatus(errno, context);

  CROUPIER_ASSIGN_OR_RETURN(
      const auto output, Unwrap(arrow::io::FileOutputStream::Open(dup(file))));
  parquet::WriterProperties::Builder pages;
  pages.compression(arrow::Compression::ZSTD)->enable_page_checksum();
  CROUPIER_ASSIGN_OR_RETURN(
      const auto writer,
      Unwrap(parquet::arrow::FileWriter::Open(
          *SchemaOf(source), arrow::default_memory_pool(), output,
          pages.build(),
          parquet::ArrowWriterProperties::Builder().store_schema()->build())));
  CROUPIER_ASSIGN_OR_RETURN(
      const int64_t samples,
      Annotate(WriteRows(source, next, *writer, progress), context));
  CROUPIER_RETURN_IF_ERROR(Annotate(FromArrow(writer->Close()), context));
  if (fsync(file) != 0 || std::rename(partial.c_str(), path.c_str()) != 0)
    return absl::ErrnoToStatus(errno, context);
  std::move(remove).Cancel();
  return samples;
}

}  // namespace croupier::ingest
