#include "selector/filter/number.h"

#include <cmath>

#include "base/testing.h"

namespace croupier::filter {
namespace {

Number Of(std::string_view text) {
  const bool negative = text.starts_with('-');
  return {text.substr(negative ? 1 : 0), negative};
}

TEST(Number, FloorsWithoutRounding) {
  EXPECT_EQ(Of("9007199254740993.0").Floor(), 9007199254740993);
  EXPECT_EQ(Of("1.8446744073709551615e19").Floor(), UINT64_MAX);
  EXPECT_EQ(Of("-0.001e3").Floor(), -1);
  EXPECT_EQ(Of("-1e-99999999999999999999").Floor(), -1);
  EXPECT_EQ(Of("-000.0").Floor(), 0);
  EXPECT_GT(Of("1e99999999999999999999").Floor(), UINT64_MAX);
  EXPECT_TRUE(Of("1.50e1").IsWhole());
  EXPECT_FALSE(Of("1.00000000000000000000000001").IsWhole());
}

TEST(Number, RoundsAsAFieldWouldUnlessThatLosesItAll) {
  EXPECT_EQ(Of("0.6").RoundedTo(v1::DTYPE_FLOAT64), 0.6);
  EXPECT_EQ(Of("6e-1").RoundedTo(v1::DTYPE_FLOAT32), 0.6F);
  EXPECT_EQ(Of("1e-44").RoundedTo(v1::DTYPE_FLOAT32), 1e-44F);
  EXPECT_EQ(Of("-2049").RoundedTo(v1::DTYPE_FLOAT16), -2048);
  EXPECT_EQ(Of("65519").RoundedTo(v1::DTYPE_FLOAT16), 65504);
  EXPECT_EQ(Of("259").RoundedTo(v1::DTYPE_BFLOAT16), 260);
  EXPECT_EQ(Of("65520").RoundedTo(v1::DTYPE_FLOAT16), 65520);
  EXPECT_EQ(Of("1e-9").RoundedTo(v1::DTYPE_FLOAT16), 1e-9);
  EXPECT_EQ(Of("1e999").RoundedTo(v1::DTYPE_FLOAT32), HUGE_VAL);
  EXPECT_TRUE(std::isnan(Number::Special("NaN")->RoundedTo(v1::DTYPE_FLOAT16)));
  EXPECT_FALSE(Number::Special("1"));
}

TEST(Number, IsOrdered) {
  constexpr std::array kAscending = {"-10", "-9.5", "-1e-9", "0",
                                     ".1",  "0.11", "2",     "1e1"};
  for (size_t i = 0; i < kAscending.size(); ++i) {
    for (size_t j = 0; j < kAscending.size(); ++j)
      EXPECT_EQ(Of(kAscending[i]).Compare(Of(kAscending[j])), i <=> j);
  }
  EXPECT_TRUE(std::is_eq(Of("-0").Compare(Of("0e5"))));
}

}  // namespace
}  // namespace croupier::filter
