#include "samples/sample_set.h"

#include <algorithm>

#include "base/status.h"
#include "base/text.h"
#include "samples/block.h"
#include "samples/schema.h"

namespace croupier {
namespace {

char KindOf(v1::DType dtype) {
  switch (dtype) {
    case v1::DTYPE_BOOL:
      return 'b';
    case v1::DTYPE_INT8:
    case v1::DTYPE_INT16:
    case v1::DTYPE_INT32:
    case v1::DTYPE_INT64:
      return 'i';
    case v1::DTYPE_FLOAT32:
    case v1::DTYPE_FLOAT64:
      return 'f';
    default:
      return 'u';
  }
}

}  // namespace

std::string_view FieldView::bytes(int64_t sample) const {
  if (offsets_.empty()) return bytes_.substr(sample * row_bytes_, row_bytes_);
  return bytes_.substr(offsets_[sample] * row_bytes_,
                       (offsets_[sample + 1] - offsets_[sample]) * row_bytes_);
}

absl::Status FieldView::CheckType(char kind, int64_t size) const {
  if (kind == KindOf(field_->dtype()) &&
      size == std::max<int64_t>(DTypeBytes(field_->dtype()), 1)) {
    return absl::OkStatus();
  }
  return Invalid("field ", Quote(field_->name()), " is ", DescribeType(*field_),
                 ", and cannot be viewed as another type");
}

const v1::Schema& SampleSet::schema() const { return *block_->schema; }

const ReusedMemory& SampleSet::slot() const { return block_->slot; }

int64_t SampleSet::size() const { return block_->batch_size; }

template <typename T>
std::span<const T> SampleSet::Slice(std::span<const T> all) const {
  if (all.empty()) return {};
  return {all.data() + batch_ * size(), static_cast<size_t>(size())};
}

std::span<const int64_t> SampleSet::keys() const { return Slice(block_->keys); }

std::span<const int64_t> SampleSet::labels() const {
  return Slice(block_->labels);
}

std::span<const int64_t> SampleSet::timestamps() const {
  return Slice(block_->timestamps);
}

std::span<const float> SampleSet::weights() const {
  return Slice(block_->weights);
}

std::span<const int32_t> SampleSet::sources() const {
  return Slice(block_->sources);
}

std::span<const int64_t> SampleSet::bucket_offsets() const {
  return block_->bucket_offsets;
}

int64_t SampleSet::members_in_step() const {
  return block_->global_real_samples;
}

FieldView SampleSet::field(int index) const {
  const Block::Field& stored = block_->fields[index];
  FieldView view;
  view.field_ = &schema().fields(index);
  view.row_bytes_ = RowBytes(*view.field_);
  int64_t first_row = batch_ * size();
  int64_t rows = size();
  if (view.field_->nullable()) {
    view.nulls_ = std::span(
        reinterpret_cast<const uint8_t*>(stored.nulls) + first_row, rows);
  }
  if (IsVariable(*view.field_)) {
    view.offsets_ =
        std::span(stored.offsets).subspan(batch_ * (rows + 1), rows + 1);
    first_row = stored.starts[batch_];
    rows = view.offsets_.back();
  }
  view.bytes_ = std::string_view(stored.values + first_row * view.row_bytes_,
                                 rows * view.row_bytes_);
  return view;
}

absl::StatusOr<FieldView> SampleSet::field(std::string_view name) const {
  CROUPIER_ASSIGN_OR_RETURN(const int index, FindField(schema(), name));
  return field(index);
}

}  // namespace croupier
