#include "formats/files/s3.h"

#include <arrow/filesystem/s3fs.h>
#include <arrow/io/interfaces.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "absl/base/no_destructor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "formats/arrow_status.h"

namespace croupier::ingest {
namespace {

constexpr double kTimeoutSeconds = 30;

std::string PathOf(std::string_view address) {
  return std::string(
      absl::StripSuffix(address.substr(Bucket::kScheme.size()), "/"));
}

File FileOf(const arrow::fs::FileInfo& info,
            std::shared_ptr<const Bucket> bucket) {
  return {.name = absl::StrCat(Bucket::kScheme, info.path()),
          .size = std::max<int64_t>(info.size(), 0),
          .is_folder = info.IsDirectory(),
          .bucket = std::move(bucket)};
}

}  // namespace

absl::StatusOr<std::shared_ptr<const Bucket>> Bucket::Connect(
    const std::string& name) {
  static absl::NoDestructor<std::map<std::string, std::weak_ptr<const Bucket>>>
      open;
  if (auto known = (*open)[name].lock()) return known;
  CROUPIER_RETURN_IF_ERROR(FromArrow(arrow::fs::EnsureS3Initialized()));
  const char* region = std::getenv("AWS_REGION");
  const char* authorities = std::getenv("AWS_CA_BUNDLE");
  // With no region in the address, Arrow would ask AWS for the region.
  CROUPIER_ASSIGN_OR_RETURN(
      arrow::fs::S3Options options,
      Unwrap(arrow::fs::S3Options::FromUri(
          absl::StrCat(kScheme, name, region != nullptr ? "?region=" : ""))));
  if (region != nullptr) options.region = region;
  // The bundled curl defaults to a certificate path from the machine that built
  // it.
  options.tls_ca_file_path = authorities != nullptr
                                 ? authorities
                                 : "/etc/ssl/certs/ca-certificates.crt";
  options.connect_timeout = options.request_timeout = kTimeoutSeconds;
  auto bucket = std::make_shared<Bucket>();
  CROUPIER_ASSIGN_OR_RETURN(bucket->system_,
                            Unwrap(arrow::fs::S3FileSystem::Make(options)));
  (*open)[name] = bucket;
  return bucket;
}

absl::StatusOr<File> Bucket::Find(const std::string& address) {
  const std::string path = PathOf(address);
  const std::string name = path.substr(0, path.find('/'));
  if (name.empty() || !std::ranges::all_of(name, [](char c) {
        return absl::ascii_isalnum(c) || absl::StrContains("-._", c);
      })) {
    return Invalid(
        "an address is s3://BUCKET/KEY; the endpoint and the credentials go in "
        "AWS_ENDPOINT_URL, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
  }
  CROUPIER_ASSIGN_OR_RETURN(const auto bucket, Connect(name));
  CROUPIER_ASSIGN_OR_RETURN(const auto info,
                            Unwrap(bucket->system_->GetFileInfo(path)));
  if (info.type() == arrow::fs::FileType::NotFound)
    return absl::NotFoundError("there is no such object or prefix");
  return FileOf(info, bucket);
}

absl::StatusOr<std::vector<File>> Bucket::List(const File& folder) const {
  arrow::fs::FileSelector selector;
  selector.base_dir = PathOf(folder.name);
  CROUPIER_ASSIGN_OR_RETURN(const auto infos,
                            Unwrap(system_->GetFileInfo(selector)));
  std::vector<File> files;
  files.reserve(infos.size());
  for (const auto& info : infos) files.push_back(FileOf(info, folder.bucket));
  return files;
}

absl::StatusOr<std::shared_ptr<arrow::io::RandomAccessFile>> Bucket::Open(
    const File& file) const {
  // Passing the size saves Arrow a request.
  arrow::fs::FileInfo info(PathOf(file.name), arrow::fs::FileType::File);
  info.set_size(file.size);
  return Unwrap(system_->OpenInputFile(info));
}

void ShutDownS3() {
  if (arrow::fs::IsS3Initialized()) std::ignore = arrow::fs::FinalizeS3();
}

}  // namespace croupier::ingest
