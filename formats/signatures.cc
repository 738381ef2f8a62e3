#include "formats/signatures.h"

#include <algorithm>
#include <bit>
#include <string>

#include "absl/crc/crc32c.h"
#include "absl/strings/ascii.h"
#include "base/bytes.h"
#include "base/status.h"
#include "formats/files/input_file.h"
#include "formats/raw/idx.h"
#include "formats/raw/megatron_index.h"
#include "formats/raw/npy_header.h"
#include "formats/raw/records.h"
#include "formats/raw/tokens.h"

namespace croupier::ingest {
namespace {

using std::string_view_literals::operator""sv;

constexpr std::string_view kLoad = "load it in Python, and use Client.append";
constexpr std::string_view kListed =
    "give its folder, with a metadata.csv that names it";

struct Mark {
  size_t offset;
  std::string_view bytes;
  Signature signature;
};

constexpr Mark kMarks[] = {
    {0, "PAR1", {"a Parquet file", Format::kParquet}},
    {0, "ARROW1", {"an Arrow file", Format::kArrow}},
    {0, kNpyMagic, {"a NumPy file", Format::kNumpy}},
    {257, "ustar", {"a tar archive", Format::kWebDataset}},
    {0, kMegatronMagic, {"a Megatron index", Format::kMegatron}},
    {0, "\x1f\x8b\x08", {"gzip data", {}, "give it a name that ends in .gz"}},
    {0,
     "\x28\xb5\x2f\xfd",
     {"zstd data", {}, "give it a name that ends in .zst"}},
    {0, "\xfd\x37zXZ\0"sv, {"xz data", {}, "give it a name that ends in .xz"}},
    {4, "1AY&SY", {"bzip2 data", {}, "give it a name that ends in .bz2"}},
    {0,
     "\x04\x22\x4d\x18",
     {"LZ4 data", {}, "give it a name that ends in .lz4"}},
    {0,
     "PK\x03\x04",
     {"a zip archive, as .npz, .xlsx and torch.save's files are",
      {},
      "unpack it, or load it in Python and use Client.append"}},
    {0, "7z\xbc\xaf\x27\x1c", {"a 7z archive", {}, "unpack it"}},
    {0, "Rar!\x1a\x07", {"a RAR archive", {}, "unpack it"}},
    {0, "\x89HDF\r\n\x1a\n", {"an HDF5 file", {}, kLoad}},
    {0, "MATLAB 5.0 MAT", {"a MATLAB file", {}, kLoad}},
    {0, "SQLite format 3\0"sv, {"an SQLite database", {}, kLoad}},
    {16, "\xde\xc0\xef\xbe", {"an LMDB database", {}, kLoad}},
    {0, "Obj\x01", {"an Avro file", {}, kLoad}},
    {0, "\x0a\x23\xd7\xce", {"an MXNet RecordIO file", {}, kLoad}},
    {0,
     "\x83\xaf\x70\xd1\x0d\x88\x4a\x3f",
     {"an ArrayRecord or Riegeli file", {}, kLoad}},
    {0, "TNTIDX\0\0"sv, {"an index in fairseq's older format", {}, kLoad}},
    {0, "LITPKDS", {"a packed dataset of LitGPT", {}, kLoad}},
    {0, "\x8a\xd8\x34\x01", {"an evaluation file of llm.c", {}, kLoad}},
    {0, "GGUF", {"a GGUF file", {}, kLoad}},
    {0, "\x89PNG\r\n\x1a\n", {"a PNG image", {}, "give its folder"}},
    {6, "JFIF\0"sv, {"a JPEG image", {}, "give its folder"}},
    {6, "Exif\0"sv, {"a JPEG image", {}, "give its folder"}},
    {8, "WAVEfmt ", {"a WAV sound", {}, kListed}},
    {0, "fLaC", {"a FLAC sound", {}, kListed}},
    {0, "OggS", {"an Ogg sound", {}, kListed}},
};

// A TFRecord starts with a record's length, and that length's masked checksum.
bool IsTfRecord(std::string_view start) {
  return start.size() >= 12 &&
         Load<uint32_t>(start.data(), 2) ==
             std::rotr(
                 static_cast<uint32_t>(absl::ComputeCrc32c(start.substr(0, 8))),
                 15) +
                 0xa282ead8;
}

// An IDX file's mark is also a small big-endian number, so the file's size must
// agree with its header. A compressed file must have one of MNIST's two marks.
bool IsIdx(const File& file, std::string_view start) {
  if (!IsIdxMagic(start.substr(0, 4))) return false;
  if (!file.name.ends_with(EndingOf(file.name)) || file.name.ends_with(".gz"))
    return start[2] == 8 && (start[3] == 1 || start[3] == 3);
  const size_t header = 4 + size_t{4} * static_cast<uint8_t>(start[3]);
  int64_t rest = file.size - static_cast<int64_t>(header);
  for (size_t at = 4; at < header && at + 4 <= start.size(); at += 4) {
    const int64_t extent = DecodeInteger(start.substr(at, 4), true, false);
    if (extent == 0 || rest % extent != 0) return false;
    rest /= extent;
  }
  return rest == 1 || rest == 2 || rest == 4 || rest == 8;
}

// The formats whose marks are too short to go by alone.
std::optional<Signature> ByHeader(const File& file, std::string_view start) {
  if (HasShardHeader(start))
    return Signature{"a shard of llm.c", Format::kTokens};
  if (IsIdx(file, start)) return Signature{"an IDX file", Format::kIdx};
  if (IsTfRecord(start)) return Signature{"a TFRecord file", {}, kLoad};
  if (start.size() < 12) return std::nullopt;
  if (start.substr(4, 6) == "\0\0\0\0{\""sv)
    return Signature{"a safetensors file", {}, kLoad};
  // An Arrow stream starts with a mark, a size and a flatbuffer's first offset.
  if (start.starts_with("\xff\xff\xff\xff") &&
      Load<uint32_t>(start.data(), 1) % 8 == 0 &&
      Load<uint32_t>(start.data(), 1) > 40 &&
      start.substr(8, 4) == "\x10\0\0\0"sv)
    return Signature{"an Arrow stream", Format::kArrow};
  const bool framed =
      start.starts_with("\x80\x04\x95") || start.starts_with("\x80\x05\x95");
  if ((framed && Load<uint32_t>(&start[7]) == 0) ||
      start.starts_with("\x80\x02\x8a\x0a") ||
      (start[0] == '\x80' && EndingOf(file.name) == ".pkl"))
    return Signature{"a Python pickle", {}, kLoad};
  if (start.starts_with("ORC") && EndingOf(file.name) == ".orc")
    return Signature{"an ORC file", {}, kLoad};
  return std::nullopt;
}

}  // namespace

absl::StatusOr<std::optional<Signature>> SignatureOf(const File& file) {
  CROUPIER_ASSIGN_OR_RETURN(const std::string start, ReadStart(file, 512));
  if (start.starts_with("version https://git-lfs"))
    return Signature{
        "a pointer of Git LFS", {}, "fetch the file itself with git lfs pull"};
  if (std::ranges::none_of(start, [](char c) {
        return absl::ascii_iscntrl(c) && !absl::ascii_isspace(c);
      }))
    return std::nullopt;
  for (const Mark& mark : kMarks) {
    if (start.size() > mark.offset &&
        start.compare(mark.offset, mark.bytes.size(), mark.bytes) == 0)
      return mark.signature;
  }
  return ByHeader(file, start);
}

absl::Status Refusal(const Signature& signature) {
  return Invalid("it is ", signature.what, ": ",
                 signature.format ? "ingest it on its own, with no flag that "
                                    "names or implies another format"
                                  : signature.advice,
                 ". If it only starts like one, give --ignore-signature");
}

}  // namespace croupier::ingest
