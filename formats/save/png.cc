#include "formats/save/png.h"

#include <zlib.h>

#include "base/status.h"

namespace croupier::ingest {
namespace {

constexpr int64_t kLeastSide = 4;
// This is the most that libpng reads, unless it is told otherwise.
constexpr int64_t kMostSide = 1'000'000;

bool IsImage(const ImageShape& shape) {
  auto is_side = [](int64_t side) {
    return side >= kLeastSide && side <= kMostSide;
  };
  return is_side(shape.height) && is_side(shape.width) &&
         (shape.channels == 1 || shape.channels == 3 || shape.channels == 4);
}

void AppendBigEndian(uint32_t number, std::string& out) {
  for (int shift = 24; shift >= 0; shift -= 8)
    out += static_cast<char>(number >> shift);
}

void AppendChunk(std::string_view type, std::string_view data,
                 std::string& out) {
  AppendBigEndian(data.size(), out);
  const size_t start = out.size();
  absl::StrAppend(&out, type, data);
  AppendBigEndian(crc32_z(0, reinterpret_cast<const Bytef*>(&out[start]),
                          out.size() - start),
                  out);
}

// Returns the rows of pixels, each after a zero, which says it is not filtered.
std::string Scanlines(const ImageShape& shape, std::string_view pixels) {
  const auto [height, width, channels, channels_first] = shape;
  std::string lines;
  lines.reserve(pixels.size() + height);
  for (int64_t y = 0; y < height; ++y) {
    lines += '\0';
    if (!channels_first) {
      lines += pixels.substr(y * width * channels, width * channels);
      continue;
    }
    for (int64_t x = 0; x < width; ++x) {
      for (int64_t channel = 0; channel < channels; ++channel)
        lines += pixels[(channel * height + y) * width + x];
    }
  }
  return lines;
}

}  // namespace

std::optional<ImageShape> AsImage(std::span<const int64_t> shape) {
  ImageShape image;
  if (shape.size() == 2) image = {shape[0], shape[1]};
  if (shape.size() == 3) {
    image = {shape[0], shape[1], shape[2]};
    if (!IsImage(image)) image = {shape[1], shape[2], shape[0], true};
  }
  return IsImage(image) ? std::optional(image) : std::nullopt;
}

absl::StatusOr<std::string> EncodePng(const ImageShape& shape,
                                      std::string_view pixels) {
  if (!IsImage(shape) ||
      std::ssize(pixels) != shape.height * shape.width * shape.channels) {
    return Invalid("the pixels do not fit the image's shape");
  }
  const std::string lines = Scanlines(shape, pixels);
  uLongf size = compressBound(lines.size());
  std::string packed(size, '\0');
  if (compress2(reinterpret_cast<Bytef*>(packed.data()), &size,
                reinterpret_cast<const Bytef*>(lines.data()), lines.size(),
                Z_BEST_SPEED) != Z_OK) {
    return OverLimit("there is no memory to compress an image");
  }
  packed.resize(size);

  std::string header;
  AppendBigEndian(shape.width, header);
  AppendBigEndian(shape.height, header);
  // The bits of a channel and the type of colour come before three defaults.
  constexpr char kColourTypes[] = {0, 0, 4, 2, 6};
  header += {8, kColourTypes[shape.channels], 0, 0, 0};
  std::string file = "\x89PNG\r\n\x1a\n";
  AppendChunk("IHDR", header, file);
  AppendChunk("IDAT", packed, file);
  AppendChunk("IEND", "", file);
  return file;
}

}  // namespace croupier::ingest
