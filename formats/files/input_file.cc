#include "formats/files/input_file.h"

#include <arrow/io/buffered.h>
#include <arrow/io/compressed.h>
#include <arrow/util/compression.h>

#include <algorithm>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "formats/arrow_status.h"
#include "formats/files/xz.h"

namespace croupier::ingest {
namespace {

std::string LastEnding(std::string_view name) {
  return absl::AsciiStrToLower(
      std::filesystem::path(name).extension().string());
}

arrow::Compression::type CompressionOf(std::string_view ending) {
  if (ending == ".gz" || ending == ".tgz") return arrow::Compression::GZIP;
  if (ending == ".zst" || ending == ".zstd") return arrow::Compression::ZSTD;
  if (ending == ".bz2" || ending == ".tbz2") return arrow::Compression::BZ2;
  if (ending == ".lz4") return arrow::Compression::LZ4_FRAME;
  return arrow::Compression::UNCOMPRESSED;
}

bool IsXz(std::string_view ending) {
  return ending == ".xz" || ending == ".txz";
}

}  // namespace

std::string EndingOf(std::string_view name) {
  std::string last = LastEnding(name);
  if (last == ".tgz" || last == ".tbz2" || last == ".txz") return ".tar";
  if (CompressionOf(last) == arrow::Compression::UNCOMPRESSED && !IsXz(last))
    return last;
  return LastEnding(name.substr(0, name.size() - last.size()));
}

bool IsCompressed(std::string_view name) {
  const std::string last = LastEnding(name);
  return CompressionOf(last) != arrow::Compression::UNCOMPRESSED || IsXz(last);
}

absl::StatusOr<std::string> ReadStart(const File& file, int64_t size) {
  CROUPIER_ASSIGN_OR_RETURN(InputFile input,
                            InputFile::Open(file, /*ahead=*/size));
  std::string start;
  CROUPIER_RETURN_IF_ERROR(input.Read(size, start).status());
  return start;
}

absl::StatusOr<InputFile> InputFile::Open(const File& file, int64_t ahead) {
  InputFile input;
  input.file_ = file;
  CROUPIER_ASSIGN_OR_RETURN(input.opened_, OpenFile(file));
  CROUPIER_ASSIGN_OR_RETURN(input.stored_,
                            Unwrap(arrow::io::RandomAccessFile::GetStream(
                                input.opened_, 0, file.size)));
  input.contents_ = input.stored_;
  if (file.bucket) {
    CROUPIER_ASSIGN_OR_RETURN(
        input.contents_, Unwrap(arrow::io::BufferedInputStream::Create(
                             std::clamp<int64_t>(file.size, 1, ahead),
                             arrow::default_memory_pool(), input.contents_)));
  }
  CROUPIER_ASSIGN_OR_RETURN(
      input.codec_,
      Unwrap(arrow::util::Codec::Create(CompressionOf(LastEnding(file.name)))));
  if (input.codec_) {
    CROUPIER_ASSIGN_OR_RETURN(input.contents_,
                              Unwrap(arrow::io::CompressedInputStream::Make(
                                  input.codec_.get(), input.contents_)));
  }
  const bool xz = IsXz(LastEnding(file.name));
  if (xz) input.contents_ = ThroughXz(input.contents_);
  input.compressed_ = xz || input.codec_;
  return input;
}

absl::StatusOr<int64_t> InputFile::Read(int64_t size, std::string& out) {
  const size_t before = out.size();
  out.resize(before + size);
  const arrow::Result<int64_t> read = contents_->Read(size, &out[before]);
  out.resize(before + read.ValueOr(0));
  on_progress(position());
  return Annotate(Unwrap(read), compressed_ ? "the file is damaged or truncated"
                                            : "cannot read it");
}

int64_t InputFile::Skip(int64_t size) {
  if (contents_ != stored_) return 0;
  size = std::min(size, file_.size - position());
  start_ = position() + size;
  contents_ = stored_ = *arrow::io::RandomAccessFile::GetStream(
      opened_, start_, file_.size - start_);
  return size;
}

std::optional<int64_t> InputFile::size() const {
  return compressed_ ? std::nullopt : std::optional(file_.size);
}

int64_t InputFile::position() const {
  return start_ + stored_->Tell().ValueOr(0);
}

absl::Status ForEachFile(
    const Settings& settings, std::string_view pass,
    absl::FunctionRef<absl::Status(size_t index, const Report& report)> visit) {
  int64_t total = 1;
  for (const File& file : settings.files) total += file.size;
  int64_t before = 0;
  const Report report = [&](int64_t bytes) {
    settings.progress(
        pass, static_cast<double>(before + bytes) / static_cast<double>(total));
  };
  for (size_t i = 0; i < settings.files.size(); ++i) {
    CROUPIER_RETURN_IF_ERROR(
        Annotate(visit(i, report), Quote(settings.files[i].name)));
    before += settings.files[i].size;
  }
  return absl::OkStatus();
}

absl::Status ForEachFile(
    const Settings& settings, std::string_view pass,
    absl::FunctionRef<absl::Status(size_t index, InputFile& file)> visit) {
  return ForEachFile(
      settings, pass, [&](size_t index, const Report& report) -> absl::Status {
        // A link reads only the header of a file of tokens.
        const bool header =
            settings.link != nullptr && settings.format == Format::kTokens;
        CROUPIER_ASSIGN_OR_RETURN(
            InputFile file, InputFile::Open(settings.files[index],
                                            header ? 4 * kKiB : 8 * kMiB));
        file.on_progress = report;
        return visit(index, file);
      });
}

}  // namespace croupier::ingest
