// Conditions on numbers. None of them looks at the null flags.

#ifndef CROUPIER_SELECTOR_FILTER_NUMBER_CONDITIONS_H_
#define CROUPIER_SELECTOR_FILTER_NUMBER_CONDITIONS_H_

#include <cstdint>
#include <span>

#include "proto/samples.pb.h"
#include "samples/column_set.h"
#include "selector/filter/condition.h"
#include "selector/filter/number.h"

namespace croupier::filter {

// A number for each row: the value of a scalar column, or a value's length.
struct Numbers {
  ColumnSpec spec;
  // A length is an int64.
  v1::DType dtype;
  // For a length, the bytes that count as one, or kCharacters. Otherwise 0.
  int64_t unit = 0;

  static constexpr int64_t kCharacters = -1;
};

inline bool IsFloat(v1::DType dtype) {
  return dtype == v1::DTYPE_FLOAT16 || dtype == v1::DTYPE_BFLOAT16 ||
         dtype == v1::DTYPE_FLOAT32 || dtype == v1::DTYPE_FLOAT64;
}

// In all of these, NaN equals itself and is above every other number.
ConditionPtr Compare(const Numbers& left, Relation relation,
                     const Number& right);
ConditionPtr Compare(const Numbers& left, Relation relation,
                     const Numbers& right);
ConditionPtr Among(const Numbers& left, std::span<const Number> list);

}  // namespace croupier::filter

#endif  // CROUPIER_SELECTOR_FILTER_NUMBER_CONDITIONS_H_
