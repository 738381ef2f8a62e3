// Converting Arrow's arrays to the columns of samples. An error says what is
// wrong with a value, but not where the value is.

#ifndef CROUPIER_FORMATS_TABLE_VALUES_H_
#define CROUPIER_FORMATS_TABLE_VALUES_H_

#include <cstdint>
#include <span>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "formats/table/columns.h"

namespace croupier::ingest {

// Converts an array to the field's type. Where possible, the column shares the
// array's memory. `own` is the type of the column's numbers, as surveyed.
absl::StatusOr<v1::Column> ToColumn(const ArrayPtr& array, v1::DType own,
                                    const v1::Field& field,
                                    const Settings& settings);

// ToIntegers, ToTimestamps and ToWeights refuse nulls, and accept numbers that
// are written as text.
using Integers = google::protobuf::RepeatedField<int64_t>;
absl::StatusOr<Integers> ToIntegers(const ArrayPtr& array);
absl::StatusOr<Integers> ToTimestamps(const ArrayPtr& array,
                                      const ColumnSettings& settings);
absl::StatusOr<google::protobuf::RepeatedField<float>> ToWeights(
    const ArrayPtr& array);

// Writes each row's value to element `index` of that row's vector. The vectors
// lie end to end, with `width` elements each. Returns whether an integer was
// rounded.
absl::StatusOr<bool> AddToVectors(const ArrayPtr& array,
                                  const ColumnSettings& settings, size_t index,
                                  size_t width, std::span<float> vectors);

// Calls `take` with each value's text.
absl::Status ForEachText(
    const ArrayPtr& array,
    absl::FunctionRef<absl::Status(std::string_view)> take);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_TABLE_VALUES_H_
