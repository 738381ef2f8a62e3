#include "formats/save/endings.h"

#include "base/testing.h"

namespace croupier::ingest {
namespace {

using std::string_view_literals::operator""sv;

TEST(EndingsTest, KnowsImagesAndSoundsByTheirMarks) {
  EXPECT_EQ(EndingFor("\xff\xd8\xff\xdb"), ".jpg");
  EXPECT_EQ(EndingFor("RIFF\0\0\0\0WEBPVP8L"sv), ".webp");
  EXPECT_EQ(EndingFor("RIFF\0\0\0\0WAVEfmt "sv), ".wav");
  EXPECT_EQ(EndingFor("\0\0\0\x20"
                      "ftypM4A "sv),
            ".m4a");
  EXPECT_EQ(EndingFor("\0\0\0\x20"
                      "ftypisom"sv),
            ".mp4");
  EXPECT_EQ(EndingFor("BM\x46\0\0\0\0\0\0\0"sv), ".bmp");
  EXPECT_EQ(EndingFor("\xff\xfb\x90\x64"), ".mp3");
  EXPECT_EQ(EndingFor("P5\n2 1\n255\nab"), ".pgm");
}

TEST(EndingsTest, TextStaysTextWhateverItStartsLike) {
  for (const char* text : {"", "GIF89a is a format", "ID3 tags", "<svg/>", "12",
                           "[citation needed]"}) {
    EXPECT_EQ(EndingFor(text), ".txt") << text;
  }
  EXPECT_EQ(EndingFor(" {\"a\": [1]}\n"), ".json");
  EXPECT_EQ(EndingFor(std::string(1'000'000, '[')), ".txt");
}

TEST(EndingsTest, OtherBytesAreBin) {
  for (const std::string_view bytes : {"\0"sv, "\xff"sv, "\x89PN"sv, "BM\1"sv})
    EXPECT_EQ(EndingFor(bytes), ".bin");
}

}  // namespace
}  // namespace croupier::ingest
