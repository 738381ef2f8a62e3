#include "samples/partition.h"

#include <array>

#include "base/testing.h"

namespace croupier {
namespace {

constexpr ColumnSpec kText = {ColumnSpec::kFirstField, 1, true, true};

std::string StoredText() {
  std::string values = "abcde";
  EncodeChunk(kText, 3, AsBytes(std::array<uint32_t, 3>{2, 2, 5}),
              std::string("\0\1\0", 3), values);
  return values;
}

// Format version 1: data folders hold these bytes.
TEST(Chunk, Golden) {
  using std::string_literals::operator""s;
  EXPECT_EQ(StoredText(), "abcde\2\0\0\0\2\0\0\0\5\0\0\0\0\1\0\3\0\0\0\1"s);
  std::string keys(AsBytes(std::array<int64_t, 3>{7, 8, 9}));
  EncodeChunk({ColumnSpec::kKeys, 8}, 3, "", "", keys);
  EXPECT_EQ(keys, "\7\0\0\0\0\0\0\0\3\0\0\0\2"s);
  EXPECT_EQ(Must(DecodeChunk({ColumnSpec::kKeys, 8}, 3, keys)).Key(2), 9);
}

TEST(Chunk, DamageNeverLeadsOutsideTheBytes) {
  const std::string stored = StoredText();
  EXPECT_TRUE(Fails(DecodeChunk(kText, 4, stored), Code::kDataLoss));
  for (size_t i = 0; i < stored.size(); ++i) {
    EXPECT_TRUE(
        Fails(DecodeChunk(kText, 3, stored.substr(0, i)), Code::kDataLoss));
    std::string changed = stored;
    changed[i] ^= 0x40;
    if (auto chunk = DecodeChunk(kText, 3, changed); chunk.ok()) {
      for (int row = 0; row <= 3; ++row)
        EXPECT_LE(chunk->Offset(kText, row), 5);
    }
  }
}

}  // namespace
}  // namespace croupier
