#include "formats/save/value_files.h"

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/bytes.h"
#include "formats/raw/npy_header.h"
#include "formats/save/cbor_strings.h"
#include "formats/save/endings.h"
#include "formats/save/png.h"
#include "samples/schema.h"

namespace croupier::ingest {
namespace {

// Returns the shape of a value of `bytes` in a field of tensors or of rows.
std::vector<int64_t> ShapeOf(const v1::Field& field, int64_t bytes) {
  std::vector<int64_t> shape(field.shape().begin(), field.shape().end());
  if (IsVariable(field)) shape.insert(shape.begin(), bytes / RowBytes(field));
  return shape;
}

std::string NpyOf(const v1::Field& field, std::string_view value) {
  const std::vector<int64_t> shape = ShapeOf(field, std::ssize(value));
  if (field.dtype() != v1::DTYPE_BFLOAT16)
    return absl::StrCat(NpyStart(field.dtype(), shape), value);
  std::string file = NpyStart(v1::DTYPE_FLOAT32, shape);
  for (int64_t i = 0; i < std::ssize(value) / 2; ++i)
    AppendValue(uint32_t{Load<uint16_t>(value.data(), i)} << 16, file);
  return file;
}

std::optional<ValueFile> PictureOf(const v1::Field& field,
                                   std::string_view value) {
  std::optional<ImageShape> image;
  if (field.dtype() == v1::DTYPE_UINT8) {
    image = AsImage(ShapeOf(field, std::ssize(value)));
  } else if (field.encoding() == v1::Field::NPY) {
    // The server passes these values on unread, so they may hold anything.
    const absl::StatusOr<NpyHeader> header = ParseNpyHeader(value);
    if (!header.ok() || header->dtype != v1::DTYPE_UINT8 || header->fortran)
      return std::nullopt;
    image = AsImage(header->shape);
    value.remove_prefix(header->size);
  }
  if (!image) return std::nullopt;
  absl::StatusOr<std::string> png = EncodePng(*image, value);
  if (!png.ok()) return std::nullopt;
  return ValueFile{".png", *std::move(png)};
}

}  // namespace

ValueFile FileOf(const v1::Field& field, std::string_view value) {
  if (field.kind() == v1::Field::TEXT) {
    return {field.encoding() == v1::Field::JSON ? ".json" : ".txt",
            std::string(value)};
  }
  if (field.kind() == v1::Field::BYTES) {
    return {field.encoding() == v1::Field::CBOR ? ".cbor" : EndingFor(value),
            std::string(value)};
  }
  return {".npy", NpyOf(field, value)};
}

bool MayHavePreviews(const v1::Field& field) {
  constexpr int64_t kSomeRows = 16;
  return field.encoding() == v1::Field::NPY ||
         field.encoding() == v1::Field::CBOR ||
         (field.dtype() == v1::DTYPE_UINT8 &&
          AsImage(ShapeOf(field, kSomeRows * RowBytes(field))));
}

std::vector<ValueFile> PreviewsOf(const v1::Field& field,
                                  std::string_view value) {
  constexpr size_t kMostStrings = 1000;
  std::vector<ValueFile> files;
  if (field.encoding() == v1::Field::CBOR) {
    for (const std::string_view bytes : CborByteStrings(value, kMostStrings))
      files.push_back({EndingFor(bytes), std::string(bytes)});
  } else if (std::optional<ValueFile> picture = PictureOf(field, value)) {
    files.push_back(*std::move(picture));
  }
  return files;
}

}  // namespace croupier::ingest
