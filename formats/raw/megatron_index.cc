#include "formats/raw/megatron_index.h"

#include <arrow/io/interfaces.h>

#include <array>
#include <utility>

#include "base/bytes.h"
#include "formats/arrow_status.h"
#include "samples/schema.h"

namespace croupier::ingest {
namespace {

// The mark and two zeros, the version, the type's code, and two counts.
constexpr int64_t kHeaderBytes = 9 + 8 + 1 + 8 + 8;

// Forks disagree on which of the codes 6 and 7 is which float, and no tokens
// are floats. The codes 9 and 10 are GPT-NeoX's and fairseq's.
constexpr std::array kTypes = {
    v1::DTYPE_UNSPECIFIED, v1::DTYPE_UINT8,       v1::DTYPE_INT8,
    v1::DTYPE_INT16,       v1::DTYPE_INT32,       v1::DTYPE_INT64,
    v1::DTYPE_UNSPECIFIED, v1::DTYPE_UNSPECIFIED, v1::DTYPE_UINT16,
    v1::DTYPE_UINT32,      v1::DTYPE_UINT64};

}  // namespace

bool IsMegatronIndex(const File& file) {
  return file.name.ends_with(".idx") && !file.is_folder &&
         ReadAt(file, 0, kMegatronMagic.size()).value_or("") == kMegatronMagic;
}

std::optional<File> IndexBeside(const File& tokens) {
  if (!tokens.name.ends_with(".bin")) return std::nullopt;
  const absl::StatusOr<File> index =
      FindFile(tokens.name.substr(0, tokens.name.size() - 3) + "idx");
  return index.ok() && IsMegatronIndex(*index) ? std::optional(*index)
                                               : std::nullopt;
}

v1::DType TypeInIndex(const File& index) {
  const std::string code = ReadAt(index, 17, 1).value_or("");
  const size_t place = code.empty() ? 0 : static_cast<uint8_t>(code[0]);
  return kTypes[place < kTypes.size() ? place : 0];
}

absl::StatusOr<int64_t> MegatronIndex::Array::Next() {
  if (at + width > block.size()) {
    block.resize(kMiB);
    CROUPIER_ASSIGN_OR_RETURN(const int64_t read,
                              Unwrap(file->ReadAt(offset, kMiB, block.data())));
    if (read < width) return Invalid("it has changed while it was read");
    block.resize(read);
    offset += read;
    at = 0;
  }
  const char* entry = &block[std::exchange(at, at + width)];
  return width == 4 ? Load<int32_t>(entry) : Load<int64_t>(entry);
}

absl::StatusOr<MegatronIndex> MegatronIndex::Open(const File& file) {
  CROUPIER_ASSIGN_OR_RETURN(const std::string header,
                            ReadAt(file, 0, kHeaderBytes));
  if (std::ssize(header) < kHeaderBytes)
    return Invalid("it is truncated within its header");
  if (const auto version = Load<uint64_t>(&header[9]); version != 1)
    return Invalid("it has the version ", version, ", and only 1 is known");
  MegatronIndex index;
  index.dtype_ = TypeInIndex(file);
  if (index.dtype_ == v1::DTYPE_UNSPECIFIED)
    return Invalid("its tokens' type is no integer");
  const auto sequences = Load<int64_t>(&header[18]);
  const auto bounds = Load<int64_t>(&header[26]);
  const bool sane = sequences >= 0 && sequences < file.size && bounds >= 0 &&
                    bounds < file.size;
  // A multimodal index ends with a byte for each sequence, which says what it
  // is.
  if (!sane || file.size != kHeaderBytes + 12 * sequences + 8 * bounds)
    return Invalid(
        "its size does not fit its counts: it is truncated, multimodal, or "
        "fairseq's");
  CROUPIER_ASSIGN_OR_RETURN(const auto opened, OpenFile(file));
  index.lengths_ = {opened, kHeaderBytes, 4};
  index.starts_ = {opened, kHeaderBytes + 4 * sequences};
  index.bounds_ = {opened, kHeaderBytes + 12 * sequences};
  index.sequences_ = sequences;
  index.listed_ = bounds > 1;
  if (!index.listed_) return index;
  index.bounds_left_ = bounds - 1;
  CROUPIER_ASSIGN_OR_RETURN(const int64_t first, index.bounds_.Next());
  if (first != 0)
    return Invalid("its first document does not start at its first sequence");
  return index;
}

absl::StatusOr<std::optional<int64_t>> MegatronIndex::Next() {
  if (bounds_left_ == 0 && sequence_ == sequences_) return std::nullopt;
  int64_t end = sequence_ + 1;
  if (listed_) {
    if (bounds_left_-- == 0)
      return Invalid("its last ", sequences_ - sequence_,
                     " sequences belong to no document");
    CROUPIER_ASSIGN_OR_RETURN(end, bounds_.Next());
    if (end < sequence_ || end > sequences_)
      return Invalid("it is damaged: its documents are out of order");
  }
  int64_t tokens = 0;
  for (; sequence_ < end; ++sequence_) {
    CROUPIER_ASSIGN_OR_RETURN(const int64_t length, lengths_.Next());
    CROUPIER_ASSIGN_OR_RETURN(const int64_t start, starts_.Next());
    if (length < 0 || start != offset_)
      return Invalid("it is damaged: sequence ", sequence_,
                     " does not start where the one before ends");
    offset_ += length * DTypeBytes(dtype_);
    tokens += length;
    if (tokens * DTypeBytes(dtype_) > kMaxSampleBytes)
      return OverLimit("the document of sequence ", sequence_,
                       " is larger than the limit of ",
                       FormatBytes(kMaxSampleBytes), " for a sample");
  }
  return tokens;
}

}  // namespace croupier::ingest
