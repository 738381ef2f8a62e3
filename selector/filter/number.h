#ifndef CROUPIER_SELECTOR_FILTER_NUMBER_H_
#define CROUPIER_SELECTOR_FILTER_NUMBER_H_

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/numeric/int128.h"
#include "proto/samples.pb.h"

namespace croupier::filter {

// A number as a filter spells it, held without rounding.
class Number {
 public:
  // `digits` is the value of a number's token, such as "1.5e-3".
  Number(std::string_view digits, bool negative);

  // Returns the number that a text such as 'nan' or '-inf' names. Only
  // RoundedTo may be called on it.
  static std::optional<Number> Special(std::string_view text);

  // Returns the greatest integer that is not above the number. Far outside the
  // range of 64 bits, it returns some other integer that is as far outside.
  absl::int128 Floor() const;
  bool IsWhole() const { return std::ssize(digits_) <= point_; }

  // Returns the value that a field of floats would hold for the number. One
  // that would become zero or infinite there keeps its value as a double.
  double RoundedTo(v1::DType dtype) const;

  std::strong_ordering Compare(const Number& other) const;

 private:
  // The number is sign_ * 0.digits_ * 10^point_, and the digits neither start
  // nor end with a zero.
  int sign_ = 0;
  std::string digits_;
  int64_t point_ = 0;
  double nearest_ = 0;
};

}  // namespace croupier::filter

#endif  // CROUPIER_SELECTOR_FILTER_NUMBER_H_
