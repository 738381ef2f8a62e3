#include "formats/save/cbor_strings.h"

#include "base/testing.h"

namespace croupier::ingest {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

// This is {"A": [b"xy", 16705, b"z"]}. The text and the number hold bytes that
// would start a string.
constexpr std::string_view kValue =
    "\xa1\x61\x41\x83\x42xy\x19\x41\x41\x58\x01z";

TEST(CborStringsTest, FindsBytesAndNothingThatLooksLikeThem) {
  EXPECT_THAT(CborByteStrings(kValue, 9), ElementsAre("xy", "z"));
  EXPECT_THAT(CborByteStrings(kValue, 1), ElementsAre("xy"));
  EXPECT_THAT(CborByteStrings(std::string(1'000'000, '\x9f') + "\x41z", 9),
              ElementsAre("z"));
}

TEST(CborStringsTest, StopsAtDamage) {
  for (size_t size = 0; size < kValue.size(); ++size)
    EXPECT_EQ(CborByteStrings(kValue.substr(0, size), 9).size(),
              size < 7 ? 0U : 1U);
  EXPECT_THAT(CborByteStrings('\x5b' + std::string(9, '\xff'), 9), IsEmpty());
}

}  // namespace
}  // namespace croupier::ingest
