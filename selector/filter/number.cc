#include "selector/filter/number.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"

namespace croupier::filter {
namespace {

// No filter has enough digits to make up for an exponent beyond this.
constexpr int64_t kMostExponent = 99'999'999;
// An integer with this many digits is beyond 64 bits, and well within 128.
constexpr int64_t kMostWholeDigits = 30;

// Rounds to a format whose significand has `bits` bits, and whose normal
// numbers lie from 2^(2 - `top`) to below 2^`top`.
double Round(double value, int bits, int top) {
  if (!std::isfinite(value) || value == 0) return value;
  const int unit = std::max(std::ilogb(value), 2 - top) - bits + 1;
  const double rounded =
      std::ldexp(std::nearbyint(std::ldexp(value, -unit)), unit);
  return rounded == 0 || std::abs(rounded) >= std::ldexp(1, top) ? value
                                                                 : rounded;
}

}  // namespace

Number::Number(std::string_view digits, bool negative) {
  const size_t mark = std::min(digits.find_first_of("eE"), digits.size());
  int64_t exponent = 0;
  for (const char digit : digits.substr(mark)) {
    if (absl::ascii_isdigit(digit))
      exponent = std::min(10 * exponent + (digit - '0'), kMostExponent);
  }
  if (digits.find('-') != std::string_view::npos) exponent = -exponent;
  digits_ = digits.substr(0, mark);
  const size_t point = std::min(digits_.find('.'), digits_.size());
  digits_.erase(point, 1);
  const size_t zeros = digits_.find_first_not_of('0');
  digits_.erase(0, zeros);
  if (digits_.empty()) return;
  digits_.resize(digits_.find_last_not_of('0') + 1);
  sign_ = negative ? -1 : 1;
  point_ = static_cast<int64_t>(point) - static_cast<int64_t>(zeros) + exponent;
  // This cannot fail, since a number that is too large becomes infinite.
  std::ignore =
      absl::SimpleAtod(absl::StrCat("0.", digits_, "e", point_), &nearest_);
  nearest_ *= sign_;
}

std::optional<Number> Number::Special(std::string_view text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  const std::string word = absl::AsciiStrToLower(text);
  Number number("0", false);
  if (word == "nan") {
    number.nearest_ = std::numeric_limits<double>::quiet_NaN();
  } else if (word == "inf" || word == "infinity") {
    number.nearest_ = negative ? -HUGE_VAL : HUGE_VAL;
  } else {
    return std::nullopt;
  }
  return number;
}

absl::int128 Number::Floor() const {
  absl::int128 whole = 0;
  for (int64_t i = 0; i < std::min(point_, kMostWholeDigits); ++i)
    whole = 10 * whole + (i < std::ssize(digits_) ? digits_[i] - '0' : 0);
  return sign_ >= 0 ? whole : -whole - (IsWhole() ? 0 : 1);
}

double Number::RoundedTo(v1::DType dtype) const {
  switch (dtype) {
    case v1::DTYPE_FLOAT16:
      return Round(nearest_, 11, 16);
    case v1::DTYPE_BFLOAT16:
      return Round(nearest_, 8, 128);
    case v1::DTYPE_FLOAT32:
      return Round(nearest_, 24, 128);
    default:
      return nearest_;
  }
}

std::strong_ordering Number::Compare(const Number& other) const {
  if (sign_ != other.sign_) return sign_ <=> other.sign_;
  const auto own = std::tie(point_, digits_);
  const auto others = std::tie(other.point_, other.digits_);
  return sign_ < 0 ? others <=> own : own <=> others;
}

}  // namespace croupier::filter
