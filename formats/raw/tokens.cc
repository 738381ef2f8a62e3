#include "formats/raw/tokens.h"

#include <string>
#include <utility>

#include "base/bytes.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "formats/files/input_file.h"
#include "formats/link/cuts.h"
#include "formats/raw/megatron_index.h"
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

// A shard of llm.c starts with 256 int32: a mark, a version and the count.
constexpr int64_t kShardHeaderBytes = 1024;
constexpr int32_t kNarrowShard = 20240520;
constexpr int32_t kWideShard = 20240801;

absl::StatusOr<NpyHeader> ReadShardHeader(InputFile& file) {
  std::string header;
  CROUPIER_ASSIGN_OR_RETURN(const int64_t read,
                            file.Read(kShardHeaderBytes, header));
  if (read < kShardHeaderBytes)
    return Invalid("the shard is truncated within its header");
  const bool wide = Load<int32_t>(header.data()) == kWideShard;
  const auto version = Load<int32_t>(header.data(), 1);
  if (version != (wide ? 7 : 1))
    return Invalid("it is a shard of llm.c in the unknown version ", version);
  return NpyHeader{.dtype = wide ? v1::DTYPE_UINT32 : v1::DTYPE_UINT16,
                   .shape = {Load<uint32_t>(header.data(), 2)},
                   .size = kShardHeaderBytes};
}

// Returns what the file's own header says of its tokens.
absl::StatusOr<std::optional<NpyHeader>> ReadStated(const Settings& settings,
                                                    std::string_view start,
                                                    InputFile& file) {
  if (settings.ignore_signature) return std::nullopt;
  if (HasShardHeader(start)) return ReadShardHeader(file);
  if (start.starts_with(kNpyMagic)) {
    CROUPIER_ASSIGN_OR_RETURN(NpyHeader header, ReadNpyHeader(file));
    if (header.shape.size() == 1 && header.dtype != v1::DTYPE_UNSPECIFIED &&
        !header.swapped)
      return header;
    return Invalid(
        "--sequence-length needs an array of little-endian numbers with one "
        "dimension");
  }
  return std::nullopt;
}

// Leaves the file at its first token.
absl::StatusOr<NpyHeader> ReadHeader(const Settings& settings, size_t index,
                                     InputFile& file) {
  const std::optional<v1::DType> given = settings.tokens.type;
  CROUPIER_ASSIGN_OR_RETURN(const std::string start,
                            ReadStart(settings.files[index], 4096));
  CROUPIER_ASSIGN_OR_RETURN(const std::optional<NpyHeader> stated,
                            ReadStated(settings, start, file));
  if (stated && given.value_or(stated->dtype) != stated->dtype)
    return Invalid("its tokens are ", DTypeName(stated->dtype),
                   ", against --token-type");
  if (stated) return *stated;
  std::optional<v1::DType> chosen = given;
  if (!chosen && settings.existing) {
    if (const auto field = FindField(*settings.existing, "tokens");
        field.ok() && !IsVariable(settings.existing->fields(*field)))
      chosen = settings.existing->fields(*field).dtype();
  }
  // Tokens are never negative, so only the width must agree with an index.
  const std::optional<File> beside = settings.ignore_signature
                                         ? std::nullopt
                                         : IndexBeside(settings.files[index]);
  const v1::DType indexed =
      beside ? TypeInIndex(*beside) : v1::DTYPE_UNSPECIFIED;
  if (indexed != v1::DTYPE_UNSPECIFIED &&
      DTypeBytes(chosen.emplace(chosen.value_or(indexed))) !=
          DTypeBytes(indexed))
    return Invalid("the index beside it says that its tokens are ",
                   DTypeName(indexed), ", against --token-type or the dataset");
  if (chosen) return NpyHeader{.dtype = *chosen};
  if (LooksLike32Bits(start))
    return Invalid(
        "its tokens seem to be wider than 16 bits: give --token-type");
  if (index == 0)
    settings.note(
        "the tokens are read as uint16; --token-type names another type");
  return NpyHeader{.dtype = v1::DTYPE_UINT16};
}

// Writes a sample for each whole sequence, and returns the size of all tokens.
absl::StatusOr<int64_t> WriteSequences(InputFile& file, int64_t size,
                                       const Sink& sink) {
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
  return total;
}

absl::Status ReadTokens(const Settings& settings, size_t index, InputFile& file,
                        const v1::Field& field, const Sink& sink) {
  const Settings quiet = {.files = {settings.files[index]},
                          .ignore_signature = settings.ignore_signature,
                          .tokens = {.type = field.dtype()}};
  CROUPIER_ASSIGN_OR_RETURN(const NpyHeader header, ReadHeader(quiet, 0, file));
  const int64_t size = RowBytes(field);
  const int64_t width = DTypeBytes(field.dtype());
  int64_t total = settings.files[index].size - header.size;
  if (settings.link != nullptr) {
    CROUPIER_ASSIGN_OR_RETURN(
        FileLayout layout,
        CutStrides(settings.link->rule, field, total / size, header.size));
    CROUPIER_RETURN_IF_ERROR(
        settings.link->begin_file(index, std::move(layout)));
    CROUPIER_RETURN_IF_ERROR(WriteCount(total / size, sink));
  } else {
    CROUPIER_ASSIGN_OR_RETURN(total, WriteSequences(file, size, sink));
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

bool HasShardHeader(std::string_view start) {
  return start.size() >= 12 && (Load<int32_t>(start.data()) == kNarrowShard ||
                                Load<int32_t>(start.data()) == kWideShard);
}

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
    return ForEachFile(settings, LastPass(settings),
                       [&](size_t index, InputFile& file) {
                         return ReadTokens(settings, index, file, field, sink);
                       });
  };
  return input;
}

}  // namespace croupier::ingest
