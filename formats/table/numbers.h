// Converting Arrow's numbers to a field's type, with no silent change.

#ifndef CROUPIER_FORMATS_TABLE_NUMBERS_H_
#define CROUPIER_FORMATS_TABLE_NUMBERS_H_

#include <arrow/array.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/strings/cord.h"
#include "formats/table/columns.h"

namespace croupier::ingest {

// Returns the values of an array of T.
template <typename T>
std::span<const T> Span(const ArrayPtr& array) {
  return {array->data()->GetValues<T>(1), static_cast<size_t>(array->length())};
}

// Returns a cord that shares a part of the buffer.
absl::Cord Share(const std::shared_ptr<arrow::Buffer>& buffer, int64_t offset,
                 int64_t size);

// Converts dates, times or durations to an int64 array that counts `unit`s.
absl::StatusOr<ArrayPtr> Ticks(const ArrayPtr& times, std::string_view unit);

// Casts an array to `dtype`. A float may be rounded to a narrower float, short
// of infinity. Any other value that would change is refused.
absl::StatusOr<ArrayPtr> Numbers(ArrayPtr array, v1::DType dtype);

// Casts as Numbers does, and returns the elements as a field stores them. `own`
// is the type that the column claims to have.
absl::StatusOr<absl::Cord> ElementBytes(ArrayPtr array, v1::DType own,
                                        v1::DType dtype);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_TABLE_NUMBERS_H_
