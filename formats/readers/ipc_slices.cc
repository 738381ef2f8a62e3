#include "formats/readers/ipc_slices.h"

#include <arrow/api.h>
#include <arrow/util/bitmap_ops.h>

#include <algorithm>

#include "base/bytes.h"
#include "formats/arrow_status.h"
#include "formats/files/ranges.h"
#include "formats/readers/ipc_messages.h"

namespace croupier::ingest {
namespace {

using Buffer = std::shared_ptr<arrow::Buffer>;
using Data = std::shared_ptr<arrow::ArrayData>;
using arrow::Type;

const arrow::DataType& Stored(const arrow::DataType* type) {
  return type->id() == Type::EXTENSION
             ? *static_cast<const arrow::ExtensionType*>(type)->storage_type()
             : *type;
}

// Returns the size of the type's offsets, or 0 if it has none.
int64_t OffsetBytes(Type::type id) {
  if (id == Type::LIST || id == Type::MAP || arrow::is_binary_like(id))
    return 4;
  return id == Type::LARGE_LIST || arrow::is_large_binary_like(id) ? 8 : 0;
}

bool IsKnown(const std::shared_ptr<arrow::Field>& field) {
  const arrow::DataType& type = Stored(field->type().get());
  const Type::type id = type.id();
  return (id == Type::NA || id == Type::STRUCT || id == Type::FIXED_SIZE_LIST ||
          OffsetBytes(id) > 0 || arrow::is_primitive(id) ||
          arrow::is_fixed_size_binary(id)) &&
         std::ranges::all_of(type.fields(), IsKnown);
}

absl::Status Damaged() {
  return Invalid("the file is damaged: a batch does not fit its schema");
}

// Goes through a batch's arrays in their stored order.
class Slicer {
 public:
  Slicer(const File& file, IpcArrays arrays)
      : file_(file), arrays_(std::move(arrays)) {}

  // Reads `count` values of the next array. With none, it only passes over it.
  absl::StatusOr<Data> Next(const std::shared_ptr<arrow::DataType>& given,
                            int64_t first, int64_t count) {
    const arrow::DataType& type = Stored(given.get());
    if (node_ == arrays_.nodes.size()) return Damaged();
    const auto [length, nulls] = arrays_.nodes[node_++];
    if (count > 0 && (length < count || first > length - count))
      return Damaged();
    if (type.id() == Type::NA)
      return arrow::ArrayData::Make(given, count, {nullptr}, count);
    Data data = arrow::ArrayData::Make(given, count, {nullptr});
    CROUPIER_ASSIGN_OR_RETURN(Buffer valid,
                              Bits(first, nulls == 0 ? 0 : count));
    if (nulls != 0 && count > 0) {
      data->buffers[0] = std::move(valid);
      data->null_count = arrow::kUnknownNullCount;
    }

    if (const int64_t width = OffsetBytes(type.id()); width > 0) {
      CROUPIER_ASSIGN_OR_RETURN(data->buffers.emplace_back(),
                                width == 4 ? Offsets<int32_t>(first, count)
                                           : Offsets<int64_t>(first, count));
    } else if (type.id() == Type::FIXED_SIZE_LIST) {
      const int64_t size =
          static_cast<const arrow::FixedSizeListType&>(type).list_size();
      if (__builtin_mul_overflow(first, size, &first) ||
          __builtin_mul_overflow(count, size, &count))
        return Damaged();
    }
    if (type.id() == Type::BOOL) {
      CROUPIER_ASSIGN_OR_RETURN(data->buffers.emplace_back(),
                                Bits(first, count));
    } else if (!arrow::is_nested(type.id())) {
      CROUPIER_ASSIGN_OR_RETURN(
          data->buffers.emplace_back(),
          Values(first, count,
                 OffsetBytes(type.id()) > 0 ? 1 : type.byte_width()));
    }
    for (const auto& field : type.fields()) {
      CROUPIER_ASSIGN_OR_RETURN(data->child_data.emplace_back(),
                                Next(field->type(), first, count));
    }
    return data;
  }

 private:
  // Reads some values of the next buffer.
  absl::StatusOr<Buffer> Values(int64_t first, int64_t count, int64_t width) {
    if (buffer_ == arrays_.buffers.size()) return Damaged();
    const linked::Range& whole = arrays_.buffers[buffer_++];
    if (count == 0 || width <= 0) return ReadRange(file_, {}, Pool());
    if (first > whole.size() / width - count) return Damaged();
    return ReadRange(
        file_, RangeOf(whole.offset() + first * width, count * width), Pool());
  }

  absl::StatusOr<Buffer> Bits(int64_t first, int64_t count) {
    if (count > file_.size * 8) return Damaged();
    CROUPIER_ASSIGN_OR_RETURN(
        Buffer bytes,
        Values(first / 8, count == 0 ? 0 : CeilDiv(first % 8 + count, 8), 1));
    if (count == 0) return bytes;
    return Unwrap(
        arrow::internal::CopyBitmap(Pool(), bytes->data(), first % 8, count));
  }

  // Returns offsets that start at 0, and sets `first` and `count` to the items
  // that they span.
  template <typename Offset>
  absl::StatusOr<Buffer> Offsets(int64_t& first, int64_t& count) {
    if (count > file_.size) return Damaged();
    CROUPIER_ASSIGN_OR_RETURN(
        Buffer bytes,
        Values(first, count == 0 ? 0 : count + 1, sizeof(Offset)));
    if (count == 0) return arrow::Buffer::FromVector(std::vector<Offset>{0});
    const std::span offsets = bytes->mutable_span_as<Offset>();
    const Offset start = offsets[0];
    if (start < 0 || !std::ranges::is_sorted(offsets)) return Damaged();
    for (Offset& offset : offsets) offset -= start;
    first = start;
    count = offsets.back();
    return bytes;
  }

  const File& file_;
  const IpcArrays arrays_;
  size_t node_ = 0;
  size_t buffer_ = 0;
};

}  // namespace

bool CanSliceIpc(const arrow::Schema& schema) {
  return std::ranges::all_of(schema.fields(), IsKnown);
}

absl::StatusOr<std::shared_ptr<arrow::RecordBatch>> ReadIpcSlice(
    const File& file, const linked::ArrowBatch& place,
    const arrow::Schema& schema, const std::set<std::string>& wanted,
    int64_t first, int64_t rows) {
  if (!CanSliceIpc(schema)) return Damaged();
  CROUPIER_ASSIGN_OR_RETURN(IpcArrays arrays, FindIpcArrays(file, place));
  Slicer slicer(file, std::move(arrays));
  arrow::FieldVector fields;
  arrow::ArrayDataVector columns;
  for (const auto& field : schema.fields()) {
    const bool taken = wanted.contains(field->name());
    CROUPIER_ASSIGN_OR_RETURN(
        Data data, slicer.Next(field->type(), first, taken ? rows : 0));
    if (!taken) continue;
    fields.push_back(field);
    columns.push_back(std::move(data));
  }
  auto batch = arrow::RecordBatch::Make(arrow::schema(fields), rows, columns);
  CROUPIER_RETURN_IF_ERROR(FromArrow(batch->ValidateFull()));
  return batch;
}

}  // namespace croupier::ingest
