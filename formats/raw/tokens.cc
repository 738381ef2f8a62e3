#include "formats/raw/tokens.h"

#include <string>
#include <utility>

#include "base/bytes.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "formats/files/input_file.h"
#include "formats/raw/npy_header.h"
#include "formats/raw/records.h"
#include "samples/schema.h"

namespace croupier::ingest {
namespace {

// Vocabularies have fewer than 2^20 words, so the high half of every 32-bit
// token is small.
bool LooksLike32Bits(std::string_view start) {
  bool any_large = false;
  for (size_t i = 0; i + 1 < start.size() / 2; i += 2) {
    if (Load<uint16_t>(start.data(), i + 1) >= 16) return false;
    any_large |= Load<uint16_t>(start.data(), i) >= 16;
  }
  return any_large;
}

// Leaves the file at its first token.
absl::StatusOr<NpyHeader> ReadHeader(const Settings& settings, size_t index,
                                     InputFile& file) {
  const std::optional<v1::DType> given = settings.tokens.type;
  CROUPIER_ASSIGN_OR_RETURN(InputFile again,
                            InputFile::Open(settings.files[index]));
  std::string start;
  CROUPIER_RETURN_IF_ERROR(again.Read(4096, start).status());
  if (start.starts_with(kNpyMagic)) {
    CROUPIER_ASSIGN_OR_RETURN(NpyHeader header, ReadNpyHeader(file));
    if (header.shape.size() != 1 || header.dtype == v1::DTYPE_UNSPECIFIED ||
        header.swapped)
      return Invalid(
          "--sequence-length needs an array of little-endian numbers with one "
          "dimension");
    if (given.value_or(header.dtype) != header.dtype)
      return Invalid("its tokens are ", DTypeName(header.dtype),
                     ", against --token-type");
    return header;
  }
  if (given) return NpyHeader{.dtype = *given};
  if (settings.existing) {
    if (const auto field = FindField(*settings.existing, "tokens");
        field.ok() && !IsVariable(settings.existing->fields(*field)))
      return NpyHeader{.dtype = settings.existing->fields(*field).dtype()};
  }
  if (LooksLike32Bits(start))
    return Invalid(
        "its tokens seem to be wider than 16 bits: give --token-type");
  if (index == 0)
    settings.note(
        "the tokens are read as uint16; --token-type names another type");
  return NpyHeader{.dtype = v1::DTYPE_UINT16};
}

absl::Status ReadTokens(const Settings& settings, size_t index, InputFile& file,
                        const v1::Field& field, const Sink& sink) {
  const Settings quiet = {.files = {settings.files[index]},
                          .tokens = {.type = field.dtype()}};
  CROUPIER_ASSIGN_OR_RETURN(const NpyHeader header, ReadHeader(quiet, 0, file));
  const int64_t size = RowBytes(field);
  const int64_t width = DTypeBytes(field.dtype());
  const int64_t at_once = RecordsAtOnce(size) * size;
  int64_t total = 0;
  for (int64_t read = at_once; read == at_once; total += read) {
    std::string block;
    CROUPIER_ASSIGN_OR_RETURN(read, file.Read(at_once, block));
    v1::Samples samples;
    samples.set_count(read / size);
    block.resize(samples.count() * size);
    samples.add_fields()->set_values(absl::Cord(std::move(block)));
    CROUPIER_RETURN_IF_ERROR(sink.write(samples));
  }
  if (total % width != 0 ||
      (!header.shape.empty() && header.shape[0] != total / width)) {
    return Invalid(
        "the file is truncated or damaged, or --token-type is wrong: it has ",
        total, " bytes of ", DTypeName(field.dtype()));
  }
  if (total % size > 0) {
    settings.note(absl::StrCat(Quote(settings.files[index].name), ": the last ",
                               total % size / width,
                               " tokens fill no sequence, and are left out"));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Input> OpenTokens(const Settings& settings) {
  const std::optional<int64_t> length = settings.tokens.sequence_length;
  if (!length) return Invalid("tokens need --sequence-length");
  CROUPIER_RETURN_IF_ERROR(
      CheckRange("--sequence-length", *length, 1, kMaxSampleBytes));
  Input input;
  CROUPIER_RETURN_IF_ERROR(ForEachFile(
      settings, "checking", [&](size_t index, InputFile& file) -> absl::Status {
        CROUPIER_ASSIGN_OR_RETURN(const NpyHeader header,
                                  ReadHeader(settings, index, file));
        if (index == 0)
          *input.schema.add_fields() =
              TensorField("tokens", header.dtype, {*length});
        const v1::DType first = input.schema.fields(0).dtype();
        if (header.dtype == first) return absl::OkStatus();
        return Conflict("schema mismatch: its tokens are ",
                        DTypeName(header.dtype),
                        ", but those of the first file are ", DTypeName(first));
      }));
  CROUPIER_RETURN_IF_ERROR(CheckSchema(input.schema));
  input.read = [&settings, field = input.schema.fields(0)](const Sink& sink) {
    return ForEachFile(settings, "ingesting",
                       [&](size_t index, InputFile& file) {
                         return ReadTokens(settings, index, file, field, sink);
                       });
  };
  return input;
}

}  // namespace croupier::ingest
