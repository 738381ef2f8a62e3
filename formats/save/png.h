// Showing an array of bytes as an image.

#ifndef CROUPIER_FORMATS_SAVE_PNG_H_
#define CROUPIER_FORMATS_SAVE_PNG_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace croupier::ingest {

struct ImageShape {
  int64_t height = 0;
  int64_t width = 0;
  // This is 1 for grey, 3 for RGB or 4 for RGBA.
  int64_t channels = 1;
  // Whether each channel lies whole before the next, as PyTorch has them.
  bool channels_first = false;
};

// Returns how to read an array as an image, if its shape is [H, W], [H, W, C]
// or [C, H, W], and each side has at least 4 pixels.
std::optional<ImageShape> AsImage(std::span<const int64_t> shape);

// Returns a PNG file. Fails unless `pixels` has the size that `shape` implies.
absl::StatusOr<std::string> EncodePng(const ImageShape& shape,
                                      std::string_view pixels);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_SAVE_PNG_H_
