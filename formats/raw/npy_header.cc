#include "formats/raw/npy_header.h"

#include <algorithm>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/bytes.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "formats/raw/records.h"
#include "samples/schema.h"

namespace croupier::ingest {
namespace {

// Returns the text between `key` and the next character in `end`, or "?" if the
// key is missing. `dict` has had its spaces and quotes removed.
std::string_view Entry(std::string_view dict, std::string_view key,
                       std::string_view end) {
  const size_t at = dict.find(key);
  if (at == std::string_view::npos) return "?";
  dict.remove_prefix(at + key.size());
  return dict.substr(0, dict.find_first_of(end));
}

absl::Status ParseType(std::string_view type, NpyHeader& header) {
  if (type.starts_with('['))
    return Invalid(
        "it is a structured array: save each part on its own, or append it "
        "from Python");
  if (type.ends_with('O'))
    return Invalid("it holds pickled objects: save it as an array of numbers");
  int64_t size = 0;
  if (type.size() > 2 && absl::SimpleAtoi(type.substr(2), &size) && size > 0 &&
      size <= kMiB) {
    const char kind = type[1];
    header.swapped = type[0] == '>';
    header.wide = kind == 'U';
    header.element_bytes = header.wide ? 4 * size : size;
    if (kind == 'S' || (header.wide && !header.swapped))
      return absl::OkStatus();
    const char* word = kind == 'i'   ? "INT"
                       : kind == 'u' ? "UINT"
                       : kind == 'f' ? "FLOAT"
                                     : "?";
    const std::string name =
        type.substr(1) == "b1" ? "BOOL" : absl::StrCat(word, 8 * size);
    if (v1::DType_Parse("DTYPE_" + name, &header.dtype))
      return absl::OkStatus();
  }
  return Invalid("its dtype ", Quote(type),
                 " is no boolean, integer or float of up to 64 bits");
}

// `file` has a Read like that of InputFile.
template <typename Readable>
absl::StatusOr<NpyHeader> ReadHeader(Readable& file) {
  std::string start;
  CROUPIER_RETURN_IF_ERROR(file.Read(10, start).status());
  if (start.size() < 10 || !start.starts_with(kNpyMagic))
    return Invalid("it is not a .npy file",
                   start.starts_with("PK") ? "; unzip a .npz first" : "");
  // From version 2 on, the length has four bytes.
  if (start[6] != 1) CROUPIER_RETURN_IF_ERROR(file.Read(2, start).status());
  const int64_t length =
      DecodeInteger(std::string_view(start).substr(8), false, false);
  CROUPIER_RETURN_IF_ERROR(CheckRange("the header's length", length, 1, kMiB));
  std::string dict;
  CROUPIER_ASSIGN_OR_RETURN(const int64_t read, file.Read(length, dict));
  if (read < length) return Invalid("the file is truncated within its header");
  std::erase_if(dict, [](char c) { return absl::StrContains(" '\"", c); });

  NpyHeader header = {.fortran = Entry(dict, "fortran_order:", ",}") == "True",
                      .size = std::ssize(start) + length};
  CROUPIER_RETURN_IF_ERROR(ParseType(Entry(dict, "descr:", ",}"), header));
  for (std::string_view text :
       absl::StrSplit(Entry(dict, "shape:(", ")"), ',', absl::SkipEmpty())) {
    int64_t& extent = header.shape.emplace_back();
    if (!absl::SimpleAtoi(absl::StripSuffix(text, "L"), &extent) || extent < 0)
      return Invalid("the shape in its header is damaged");
  }
  if (header.shape.empty())
    return Invalid("it holds one value, and not an array of samples");
  v1::Schema schema;
  *schema.add_fields() = TensorField("data", header.dtype);
  if (header.dtype == v1::DTYPE_UNSPECIFIED) {
    if (header.shape.size() == 1) return header;
    return Invalid("an array of text may have only one dimension");
  }
  schema.mutable_fields(0)->mutable_shape()->Add(header.shape.begin() + 1,
                                                 header.shape.end());
  CROUPIER_RETURN_IF_ERROR(CheckSchema(schema));
  return header;
}

struct MemoryFile {
  std::string_view rest;

  absl::StatusOr<int64_t> Read(int64_t size, std::string& out) {
    size = std::min(size, std::ssize(rest));
    out += rest.substr(0, size);
    rest.remove_prefix(size);
    return size;
  }
};

}  // namespace

absl::StatusOr<NpyHeader> ReadNpyHeader(InputFile& file) {
  return ReadHeader(file);
}

absl::StatusOr<NpyHeader> ParseNpyHeader(std::string_view file) {
  MemoryFile memory = {file};
  return ReadHeader(memory);
}

std::string NpyStart(v1::DType dtype, std::span<const int64_t> shape) {
  const int64_t width = DTypeBytes(dtype);
  std::string header = absl::StrCat("{'descr': '", width == 1 ? "|" : "<",
                                    DTypeName(dtype).substr(0, 1), width,
                                    "', 'fortran_order': False, 'shape': (");
  for (const int64_t extent : shape) absl::StrAppend(&header, extent, ", ");
  header += "), }";
  // The elements start at a multiple of 64 bytes.
  std::string start("\x93NUMPY\x01\x00", 8);
  header.resize(CeilDiv(std::ssize(header) + 11, 64) * 64 - 11, ' ');
  AppendValue(static_cast<uint16_t>(header.size() + 1), start);
  return absl::StrCat(start, header, "\n");
}

}  // namespace croupier::ingest
