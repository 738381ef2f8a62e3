#include "client/ingest/input_file.h"

#include <arrow/io/compressed.h>
#include <arrow/io/file.h>
#include <arrow/result.h>
#include <arrow/util/compression.h>

#include <algorithm>
#include <filesystem>
#include <vector>

#include "absl/strings/match.h"
#include "base/status.h"
#include "base/text.h"

namespace croupier::ingest {
namespace {

template <typename T>
absl::StatusOr<T> Unwrap(arrow::Result<T> result) {
  CROUPIER_RETURN_IF_ERROR(FromArrow(result.status()));
  return result.MoveValueUnsafe();
}

absl::StatusOr<int64_t> DiskSize(const std::string& path) {
  std::error_code error;
  const std::filesystem::file_status status =
      std::filesystem::status(path, error);
  if (error) return Error(absl::StatusCode::kNotFound, error.message());
  if (!std::filesystem::is_regular_file(status)) {
    return Invalid(
        "it is a folder, a pipe or a device, and not a regular file");
  }
  return static_cast<int64_t>(std::filesystem::file_size(path, error));
}

}  // namespace

absl::Status FromArrow(const arrow::Status& status) {
  return status.ok() ? absl::OkStatus() : Invalid(status.message());
}

absl::StatusOr<InputFile> InputFile::Open(const std::string& path) {
  CROUPIER_RETURN_IF_ERROR(DiskSize(path).status());
  InputFile file;
  CROUPIER_ASSIGN_OR_RETURN(file.file_,
                            Unwrap(arrow::io::ReadableFile::Open(path)));
  file.contents_ = file.file_;
  if (absl::EndsWithIgnoreCase(path, ".gz")) {
    CROUPIER_ASSIGN_OR_RETURN(
        file.codec_,
        Unwrap(arrow::util::Codec::Create(arrow::Compression::GZIP)));
    CROUPIER_ASSIGN_OR_RETURN(file.contents_,
                              Unwrap(arrow::io::CompressedInputStream::Make(
                                  file.codec_.get(), file.file_)));
  }
  return file;
}

absl::StatusOr<int64_t> InputFile::Read(int64_t size, std::string& out) {
  const size_t before = out.size();
  out.resize(before + size);
  const arrow::Result<int64_t> read = contents_->Read(size, &out[before]);
  out.resize(before + read.ValueOr(0));
  on_progress(file_->Tell().ValueOr(0));
  return Annotate(Unwrap(read), "the file is damaged or truncated");
}

std::optional<int64_t> InputFile::size() const {
  const arrow::Result<int64_t> size = file_->GetSize();
  if (codec_ || !size.ok()) return std::nullopt;
  return *size;
}

absl::Status ForEachFile(
    const Settings& settings, std::string_view pass,
    absl::FunctionRef<absl::Status(size_t index, InputFile& file)> visit) {
  std::vector<int64_t> starts = {0};
  for (const std::string& path : settings.files) {
    CROUPIER_ASSIGN_OR_RETURN(const int64_t size,
                              Annotate(DiskSize(path), Quote(path)));
    starts.push_back(starts.back() + size);
  }
  const auto total = static_cast<double>(std::max<int64_t>(starts.back(), 1));
  for (size_t i = 0; i < settings.files.size(); ++i) {
    const std::string name = Quote(settings.files[i]);
    CROUPIER_ASSIGN_OR_RETURN(
        InputFile file, Annotate(InputFile::Open(settings.files[i]), name));
    file.on_progress = [&](int64_t read) {
      settings.progress(pass, static_cast<double>(starts[i] + read) / total);
    };
    CROUPIER_RETURN_IF_ERROR(Annotate(visit(i, file), name));
  }
  return absl::OkStatus();
}

}  // namespace croupier::ingest
