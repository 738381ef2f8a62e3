#include "engine/scattered_copy.h"

#include <random>
#include <string>
#include <vector>

#include "base/testing.h"

namespace croupier {
namespace {

TEST(ScatteredCopy, WritesJustTheValuesAtAnyWidthAndAlignment) {
  std::mt19937 random(1);
  std::string stored(100'000, 0);
  for (char& byte : stored) byte = static_cast<char>(random());
  const std::vector<const char*> columns = {&stored[0], &stored[3]};
  for (const int64_t width : {1, 4, 8, 160, 2047, 2048, 2049, 4999}) {
    for (int shift = 0; shift < 70; ++shift) {
      std::vector<Place> places(shift % 23);
      std::vector<std::string_view> values;
      std::string expected(shift, '.');
      for (Place& place : places) {
        place = {static_cast<uint32_t>(random() % 2),
                 static_cast<uint32_t>(random() % 20)};
        expected +=
            values.emplace_back(columns[place.slot] + place.row * width, width);
      }
      expected += std::string(70, '.');
      for (const Use use : {Use::kAtOnce, Use::kLater}) {
        std::string rows(expected.size(), '.');
        std::string each = rows;
        CopyRows(columns, places, width, &rows[shift], use);
        CopyEach(values, &each[shift], use);
        ASSERT_TRUE(rows == expected && each == expected)
            << width << " at " << shift;
      }
    }
  }
}

}  // namespace
}  // namespace croupier
