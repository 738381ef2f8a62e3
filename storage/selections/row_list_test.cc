#include "storage/selections/row_list.h"

#include <random>

#include "base/testing.h"

namespace croupier {
namespace {

TEST(RowList, Golden) {
  using std::string_literals::operator""s;
  EXPECT_EQ(EncodeRows(RowList{5, 6, 7}), "\5\0\0\0\7\0\0\0\1"s);
  EXPECT_EQ(EncodeRows(RowList{0, 2, 9}), "\5\2\0\0\0\0\0\0\2"s);
  EXPECT_EQ(EncodeRows(RowList{1, 256}), "\1\0\0\0\0\1\0\0\3"s);
}

TEST(RowList, ComesBackAtAnyDensityInAtMostABitARow) {
  std::mt19937 random(1);
  for (const uint32_t one_in : {1, 2, 30, 40, 1000, 100'000}) {
    RowList rows;
    for (uint32_t row = 0; row < 6400; ++row) {
      if (random() % one_in == 0) rows.push_back(row);
    }
    const std::string stored = EncodeRows(rows);
    EXPECT_LE(stored.size(), 801U);
    EXPECT_EQ(Must(DecodeRows(stored, 6400)), rows);
    EXPECT_TRUE(rows.empty() ||
                Fails(DecodeRows(stored, rows.back()), Code::kDataLoss));
  }
}

}  // namespace
}  // namespace croupier
