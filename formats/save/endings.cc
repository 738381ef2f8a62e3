#include "formats/save/endings.h"

#include <algorithm>
#include <cstdint>
#include <nlohmann/json.hpp>

#include "absl/strings/ascii.h"
#include "base/text.h"
#include "formats/raw/npy_header.h"

namespace croupier::ingest {
namespace {

using std::string_view_literals::operator""sv;

struct Mark {
  size_t offset;
  std::string_view bytes;
  std::string_view ending;
};

// The first mark that matches decides.
constexpr Mark kMarks[] = {
    {0, "\x89PNG\r\n\x1a\n", ".png"},
    {0, "\xff\xd8\xff", ".jpg"},
    {0, "GIF87a", ".gif"},
    {0, "GIF89a", ".gif"},
    {8, "WEBPVP8", ".webp"},
    {0, "II*\0"sv, ".tif"},
    {0, "MM\0*"sv, ".tif"},
    {4, "jP  \r\n", ".jp2"},
    {4, "JXL \r\n", ".jxl"},
    {0, "\x76\x2f\x31\x01", ".exr"},
    {128, "DICM", ".dcm"},
    {4, "ftypavi", ".avif"},
    {4, "ftyphei", ".heic"},
    {4, "ftypM4A", ".m4a"},
    {4, "ftypqt", ".mov"},
    {4, "ftyp", ".mp4"},
    {8, "AVI LIST", ".avi"},
    {0, "\x1a\x45\xdf\xa3", ".mkv"},
    {8, "WAVE", ".wav"},
    {8, "AIFF", ".aiff"},
    {0, "fLaC", ".flac"},
    {28, "OpusHead", ".opus"},
    {0, "OggS", ".ogg"},
    {0, "ID3", ".mp3"},
    {0, "MThd", ".mid"},
    {0, "%PDF-", ".pdf"},
    {0, kNpyMagic, ".npy"},
    {0, "PK\x03\x04", ".zip"},
    {0, "\x1f\x8b\x08", ".gz"},
};

bool Has(std::string_view contents, size_t offset, std::string_view bytes) {
  return contents.size() > offset && contents.substr(offset).starts_with(bytes);
}

bool IsText(std::string_view contents) {
  return IsUtf8(contents) && std::ranges::none_of(contents, [](char c) {
           return absl::ascii_iscntrl(c) && !absl::ascii_isspace(c);
         });
}

bool IsJson(std::string_view text) {
  text = absl::StripLeadingAsciiWhitespace(text);
  return (text.starts_with('{') || text.starts_with('[')) &&
         nlohmann::json::accept(text);
}

// MP3 with no tag starts with a frame: eleven set bits, a version and layer 3.
bool IsMp3Frame(std::string_view contents) {
  return contents.size() >= 4 && contents[0] == '\xff' &&
         (static_cast<uint8_t>(contents[1]) & 0xe6) == 0xe2;
}

}  // namespace

std::string_view EndingFor(std::string_view contents) {
  // The pixels of these two formats may all happen to be letters.
  if (contents.size() > 3 && absl::ascii_isspace(contents[2]) &&
      (absl::ascii_isdigit(contents[3]) || contents[3] == '#')) {
    if (contents.starts_with("P5")) return ".pgm";
    if (contents.starts_with("P6")) return ".ppm";
  }
  if (IsText(contents)) return IsJson(contents) ? ".json" : ".txt";
  for (const Mark& mark : kMarks) {
    if (Has(contents, mark.offset, mark.bytes)) return mark.ending;
  }
  if (contents.starts_with("BM") && Has(contents, 6, "\0\0\0\0"sv))
    return ".bmp";
  return IsMp3Frame(contents) ? ".mp3" : ".bin";
}

}  // namespace croupier::ingest
