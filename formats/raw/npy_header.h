#ifndef CROUPIER_FORMATS_RAW_NPY_HEADER_H_
#define CROUPIER_FORMATS_RAW_NPY_HEADER_H_

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "formats/files/input_file.h"

namespace croupier::ingest {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

// The header of a NumPy .npy file.
struct NpyHeader {
  // DTYPE_UNSPECIFIED stands for text, which is padded with zeros. The text is
  // UTF-32 if `wide` is set.
  v1::DType dtype = v1::DTYPE_UNSPECIFIED;
  bool wide = false;
  int64_t element_bytes = 0;
  // Whether the elements are big-endian.
  bool swapped = false;
  // Whether the first index varies fastest.
  bool fortran = false;
  std::vector<int64_t> shape;
  // The size of the header itself, in bytes.
  int64_t size = 0;
};

// Reads the start of a .npy file, up to its first element.
absl::StatusOr<NpyHeader> ReadNpyHeader(InputFile& file);

// Like ReadNpyHeader, for a file that is in memory.
absl::StatusOr<NpyHeader> ParseNpyHeader(std::string_view file);

// Returns the start of a .npy file, as NumPy writes it for a small array. NumPy
// has no bfloat16.
std::string NpyStart(v1::DType dtype, std::span<const int64_t> shape);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_RAW_NPY_HEADER_H_
