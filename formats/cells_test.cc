#include "formats/cells.h"

#include "base/testing.h"

namespace croupier::ingest {
namespace {

double Real(std::string_view cell, char mark) {
  return ParseNumber(cell, mark).value_or(Number{.real = -99}).real;
}

TEST(ParseNumber, ReadsBothConventions) {
  EXPECT_EQ(Real(" +1.5e3 ", '.'), 1500);
  EXPECT_EQ(Real("1,234,567.5", '.'), 1234567.5);
  EXPECT_EQ(Real("-1.234,5", ','), -1234.5);
  EXPECT_EQ(Real("1\u00a0234,5", ','), 1234.5);
  EXPECT_EQ(Real("1.234", ','), 1234);
  EXPECT_EQ(Real("\u22122", '.'), -2);
}

TEST(ParseNumber, RefusesWhatIsNoNumber) {
  for (const char* cell : {"", "-", "1,5", "0,123", "1,23,456", "1.2.3", "0x10",
                           "+-1", "1 2", "1e999", "12%"}) {
    EXPECT_FALSE(ParseNumber(cell, '.')) << cell;
  }
  EXPECT_FALSE(ParseNumber("1.5", ','));
}

TEST(ParseNumber, IntegersAreExactOrAbsent) {
  auto integer = [](const char* cell) {
    return ParseNumber(cell, '.').value_or(Number()).integer;
  };
  EXPECT_EQ(integer("9223372036854775807"), INT64_MAX);
  EXPECT_EQ(integer("9007199254740993.00"), 9007199254740993);
  EXPECT_EQ(integer("9223372036854775808"), std::nullopt);
  EXPECT_EQ(integer("1.23457E+18"), std::nullopt);
  EXPECT_EQ(integer("2.5"), std::nullopt);
}

TEST(ParseTimestamp, ReadsSpellingsThatLeaveNoDoubt) {
  for (const char* cell :
       {"1706745600", "2024-02-01", "2024/2/1", "1 Feb 2024",
        "February 1, 2024", "2024-02-01 00:00", "2024-02-01T00:00:00Z",
        "2024-02-01 01:00:00+01:00", "2024-02-01T00:00:00.000",
        "2024-02-01 00:00:00 UTC"}) {
    EXPECT_EQ(Must(ParseTimestamp(cell, "", "s")), 1706745600) << cell;
  }
}

TEST(ParseTimestamp, NamesTheFlagForTheRest) {
  EXPECT_TRUE(Fails(ParseTimestamp("01/02/24", "", "s"), Code::kInvalidArgument,
                    "--timestamp-format"));
  EXPECT_EQ(Must(ParseTimestamp("01/02/2024", "%d/%m/%Y", "s")), 1706745600);
  EXPECT_TRUE(Fails(ParseTimestamp("1970-01-01T00:00:01.5", "", "s"),
                    Code::kInvalidArgument, "--timestamp-unit"));
  EXPECT_EQ(Must(ParseTimestamp("1970-01-01T00:00:01.5", "", "ms")), 1500);
}

}  // namespace
}  // namespace croupier::ingest
