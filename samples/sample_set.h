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
struct ReusedMemory;

// One field of some samples.
class FieldView {
 public:
  const v1::Field& field() const { return *field_; }

  // Returns the elements of all the samples, end to end and row-major. Fails
  // with INVALID_ARGUMENT unless T is the field's dtype. The 16-bit floats are
  // read as uint16_t, and bytes and text as uint8_t.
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

  // Returns the same memory as values(), with no type.
  std::string_view bytes() const { return bytes_; }

  // Returns one sample's value: its text, its bytes, or the memory of its
  // tensor.
  std::string_view bytes(int64_t sample) const;

  // Sample i has the rows (or bytes) from offsets()[i] to offsets()[i + 1], and
  // the first offset is 0. The span is empty for a tensor field.
  std::span<const int64_t> offsets() const { return offsets_; }

  // Returns a byte for each sample, which is 1 for a null. The span is empty
  // unless the field is nullable.
  std::span<const uint8_t> nulls() const { return nulls_; }
  bool is_null(int64_t sample) const {
    return !nulls_.empty() && nulls_[sample] != 0;
  }

 private:
  friend class SampleSet;
  FieldView() = default;

  // `kind` is NumPy's letter for the kind of type, such as 'f' for a float.
  absl::Status CheckType(char kind, int64_t size) const;

  const v1::Field* field_ = nullptr;
  int64_t row_bytes_ = 0;
  std::string_view bytes_;
  std::span<const int64_t> offsets_;
  std::span<const uint8_t> nulls_;
};

// Some samples, by column. A set is immutable, and cheap to copy.
class SampleSet {
 public:
  SampleSet(std::shared_ptr<const Block> block, int64_t batch)
      : block_(std::move(block)), batch_(batch) {}

  // Returns the columns that these samples have.
  const v1::Schema& schema() const;
  int64_t size() const;

  std::span<const int64_t> keys() const;
  // Each of these columns is empty unless the schema has it.
  std::span<const int64_t> labels() const;
  std::span<const int64_t> timestamps() const;
  std::span<const float> weights() const;
  // For a mixture, returns each sample's source, as an index into the sources
  // that the mixture was given.
  std::span<const int32_t> sources() const;

  // In a batch of buckets, bucket i has the samples from bucket_offsets()[i] up
  // to bucket_offsets()[i + 1]. For other samples, the span is empty.
  std::span<const int64_t> bucket_offsets() const;

  // Returns the field with that index in the schema.
  FieldView field(int index) const;
  // Returns the field with that name, or a NOT_FOUND that lists the fields that
  // there are.
  absl::StatusOr<FieldView> field(std::string_view name) const;

  // Returns the slot of shared memory that the fields' values lie in. It is
  // empty if they lie elsewhere.
  const ReusedMemory& slot() const;

 protected:
  // Returns how many samples are in the buckets of all ranks in this step.
  int64_t members_in_step() const;

 private:
  template <typename T>
  std::span<const T> Slice(std::span<const T> all) const;

  std::shared_ptr<const Block> block_;
  int64_t batch_;
};

}  // namespace croupier

#endif  // CROUPIER_SAMPLES_SAMPLE_SET_H_
