// Typed views of samples that have arrived. A view copies nothing, and stays
// valid while the Batch or SampleSet that it came from, or a copy, lives.

#ifndef CROUPIER_SAMPLES_SAMPLE_SET_H_
#define CROUPIER_SAMPLES_SAMPLE_SET_H_

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "absl/status/statusor.h"
#include "proto/samples.pb.h"

namespace croupier {

struct Block;

// One field of some samples.
class FieldView {
 public:
  const v1::Field& field() const { return *field_; }

  // The elements of all the samples, end to end and row-major. INVALID_ARGUMENT
  // unless T is the field's dtype. The 16-bit floats are read as uint16_t, and
  // bytes and text as uint8_t.
  template <typename T>
  absl::StatusOr<std::span<const T>> values() const {
    static_assert(std::is_arithmetic_v<T>);
    absl::Status status = CheckType(std::is_same_v<T, bool>       ? 'b'
                                    : std::is_floating_point_v<T> ? 'f'
                                    : std::is_signed_v<T>         ? 'i'
                                                                  : 'u',
                                    sizeof(T));
    if (!status.ok()) return status;
    return std::span(reinterpret_cast<const T*>(bytes_.data()),
                     bytes_.size() / sizeof(T));
  }

  // The same, untyped.
  std::string_view bytes() const { return bytes_; }

  // One sample's value: its text, its bytes, or the memory of its tensor.
  std::string_view bytes(int64_t sample) const;

  // Sample i has the rows (or bytes) from offsets()[i] to offsets()[i + 1],
  // starting at 0. Empty for a tensor field.
  std::span<const int64_t> offsets() const { return offsets_; }

  // 1 for each null. Empty unless the field is nullable.
  std::span<const uint8_t> nulls() const { return nulls_; }
  bool is_null(int64_t sample) const {
    return !nulls_.empty() && nulls_[sample] != 0;
  }

 private:
  friend class SampleSet;
  FieldView() = default;

  // `kind` is NumPy's letter for it.
  absl::Status CheckType(char kind, int64_t size) const;

  const v1::Field* field_ = nullptr;
  int64_t row_bytes_ = 0;
  std::string_view bytes_;
  std::span<const int64_t> offsets_;
  std::span<const uint8_t> nulls_;
};

// Samples by column. Immutable, and cheap to copy.
class SampleSet {
 public:
  SampleSet(std::shared_ptr<const Block> block, int64_t batch)
      : block_(std::move(block)), batch_(batch) {}

  // The columns that these samples have.
  const v1::Schema& schema() const;
  int64_t size() const;

  std::span<const int64_t> keys() const;
  // Each is empty unless the schema has it.
  std::span<const int64_t> labels() const;
  std::span<const int64_t> timestamps() const;
  std::span<const float> weights() const;
  // Of a mixture: each sample's source, as an index in the order given.
  std::span<const int32_t> sources() const;

  // By its index in the schema.
  FieldView field(int index) const;
  // NOT_FOUND lists the fields that there are.
  absl::StatusOr<FieldView> field(std::string_view name) const;

 private:
  template <typename T>
  std::span<const T> Slice(std::span<const T> all) const;

  std::shared_ptr<const Block> block_;
  int64_t batch_;
};

}  // namespace croupier

#endif  // CROUPIER_SAMPLES_SAMPLE_SET_H_
