// Mapping Arrow's types to the types of fields.

#ifndef CROUPIER_FORMATS_TABLE_TYPES_H_
#define CROUPIER_FORMATS_TABLE_TYPES_H_

#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "formats/table/columns.h"

namespace croupier::ingest {

// Returns the Arrow type for a dtype. bfloat16, which Arrow lacks, maps to
// float32.
std::shared_ptr<arrow::DataType> ArrowType(v1::DType dtype);

bool IsFloat(v1::DType dtype);

// Returns whether the type is a string, in any of Arrow's layouts.
bool IsText(const arrow::DataType& type);
bool IsBytes(const arrow::DataType& type);
// Returns the nanoseconds in one unit of a date, time or duration type, and 0
// for any other type.
int64_t TickNanos(const arrow::DataType& type);

// Returns whether `wanted` holds for the type, or for a type inside it.
bool Contains(const std::shared_ptr<arrow::DataType>& type,
              bool (*wanted)(const arrow::DataType&));

// The field that a column would be on its own. What only the values can tell is
// left open: the kind of a column of nulls, the dtype of empty lists, and the
// extents of lists that do not state them. Lists of numbers are a TENSOR whose
// extents may be kUnseen or kVaries.
struct Guess {
  v1::Field field;
  // What the user should be told of the conversion, if anything.
  std::string note;
};
absl::StatusOr<Guess> GuessField(const Column& column);

// Widens the guess `field` to hold the values of the guess `other` too.
absl::Status Widen(const Settings& settings, const v1::Field& other,
                   v1::Field& field);

bool HasElements(const v1::Field& field);

// Returns whether a field of the type `given` may hold the guessed values.
// Whether each value fits is checked when it is converted.
bool CanHold(const v1::Field& given, const v1::Field& guess);

// Returns the field that a guess comes to if no value shows more.
v1::Field Settled(v1::Field guess);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_TABLE_TYPES_H_
