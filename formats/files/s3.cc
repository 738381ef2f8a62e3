#include "formats/files/s3.h"

#include <arrow/filesystem/s3fs.h>
#include <arrow/io/interfaces.h>
#include <arrow/io/type_fwd.h>
#include <arrow/util/io_util.h>
#include <arrow/util/uri.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <map>

#include "absl/base/no_destructor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "absl/synchronization/mutex.h"
#include "formats/arrow_status.h"

namespace croupier::ingest {
namespace {

constexpr double kTimeoutSeconds = 30;
// The pauses between these tries double, and come to about 13 seconds.
constexpr int64_t kAttempts = 10;

// Returns the value of the first of the variables that is set and not empty.
std::string Variable(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    const char* value = std::getenv(name);
    if (value != nullptr && *value != '\0') return value;
  }
  return "";
}

// The bundled curl's own default is a path of the machine that built it.
std::string CertificateAuthorities() {
  std::string named = Variable({"AWS_CA_BUNDLE", "SSL_CERT_FILE"});
  if (!named.empty()) return named;
  // These are the paths of Debian, Red Hat, SUSE and Alpine.
  for (const char* path : {"/etc/ssl/certs/ca-certificates.crt",
                           "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (access(path, R_OK) == 0) return path;
  }
  return "";
}

// Returns whether NO_PROXY names the host, or a domain that it is in.
bool IsExempt(std::string_view host, int port) {
  const std::vector<std::string> entries =
      absl::StrSplit(Variable({"no_proxy", "NO_PROXY"}), absl::ByAnyChar(", "),
                     absl::SkipEmpty());
  return std::ranges::any_of(entries, [&](std::string_view entry) {
    if (absl::ConsumePrefix(&entry, "*") && entry.empty()) return true;
    absl::ConsumePrefix(&entry, ".");
    absl::ConsumeSuffix(&entry, absl::StrCat(":", port));
    return absl::EndsWithIgnoreCase(absl::StrCat(".", host),
                                    absl::StrCat(".", entry));
  });
}

// Arrow turns off curl's own use of the variables for proxies.
absl::StatusOr<arrow::fs::S3ProxyOptions> Proxy(const std::string& region) {
  std::string given = Variable({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"});
  if (given.empty())
    given =
        absl::StrCat("s3.", region, region.empty() ? "" : ".", "amazonaws.com");
  arrow::util::Uri endpoint;
  if (!endpoint
           .Parse(absl::StrContains(given, "://") ? given : "https://" + given)
           .ok())
    return Invalid("AWS_ENDPOINT_URL must be written as https://HOST:PORT");
  const std::string proxy = absl::EqualsIgnoreCase(endpoint.scheme(), "http")
                                ? Variable({"http_proxy", "HTTP_PROXY"})
                                : Variable({"https_proxy", "HTTPS_PROXY"});
  if (proxy.empty() || IsExempt(endpoint.host(), endpoint.port()))
    return arrow::fs::S3ProxyOptions();
  auto options = arrow::fs::S3ProxyOptions::FromUri(
      absl::StrContains(proxy, "://") ? proxy : "http://" + proxy);
  // Arrow's message would repeat any password.
  if (!options.ok() || options->host.empty())
    return Invalid(
        "the proxy in HTTPS_PROXY or HTTP_PROXY must be written as "
        "http://HOST:PORT");
  if (options->port < 0) options->port = options->scheme == "https" ? 443 : 80;
  return *options;
}

// Retries what the SDK does by default, and one error more. Arrow reads an
// answer into a buffer of the size that it asked for, so a short read fails on
// the text of an error such as SlowDown before the SDK has seen which it is.
class Retries : public arrow::fs::S3RetryStrategy {
 public:
  // The "standard" strategy would stop retrying for good after 100 retries,
  // since Arrow does not tell it of successes.
  explicit Retries(int64_t most) : usual_(GetAwsDefaultRetryStrategy(most)) {}

  bool ShouldRetry(const AWSErrorDetail& error, int64_t retries) override {
    AWSErrorDetail taken = error;
    taken.should_retry |= absl::StrContains(error.message, "response stream");
    return usual_->ShouldRetry(taken, retries);
  }

  int64_t CalculateDelayBeforeNextRetry(const AWSErrorDetail& error,
                                        int64_t retries) override {
    return usual_->CalculateDelayBeforeNextRetry(error, retries);
  }

 private:
  const std::shared_ptr<S3RetryStrategy> usual_;
};

// The requests that may be under way at once.
constexpr int kConnections = 64;

// A bucket stays connected, since a server holds no File between two reads.
struct Connected {
  absl::Mutex mutex;
  std::map<std::string, std::shared_ptr<const Bucket>> buckets
      ABSL_GUARDED_BY(mutex);

  static Connected& Get() {
    static absl::NoDestructor<Connected> connected;
    return *connected;
  }
};

std::string PathOf(std::string_view address) {
  return std::string(
      absl::StripSuffix(address.substr(Bucket::kScheme.size()), "/"));
}

File FileOf(const arrow::fs::FileInfo& info,
            std::shared_ptr<const Bucket> bucket) {
  return {.name = absl::StrCat(Bucket::kScheme, info.path()),
          .size = std::max<int64_t>(info.size(), 0),
          .is_folder = info.IsDirectory(),
          .modified = std::chrono::floor<std::chrono::seconds>(info.mtime())
                          .time_since_epoch()
                          .count(),
          .bucket = std::move(bucket)};
}

}  // namespace

absl::StatusOr<std::shared_ptr<const Bucket>> Bucket::Connect(
    const std::string& name) {
  Connected& connected = Connected::Get();
  absl::ReleasableMutexLock lock(connected.mutex);
  if (const auto known = connected.buckets.find(name);
      known != connected.buckets.end())
    return known->second;
  CROUPIER_RETURN_IF_ERROR(
      FromArrow(arrow::io::SetIOThreadPoolCapacity(kConnections)));
  CROUPIER_RETURN_IF_ERROR(FromArrow(
      arrow::fs::Initialize({.tls_ca_file_path = CertificateAuthorities()})));
  CROUPIER_RETURN_IF_ERROR(FromArrow(arrow::fs::EnsureS3Initialized()));
  // A bucket that is slow to answer must not hold up the others.
  lock.Release();
  const std::string region = Variable({"AWS_REGION"});
  CROUPIER_ASSIGN_OR_RETURN(const arrow::fs::S3ProxyOptions proxy,
                            Proxy(region));
  // With no region in the address, Arrow asks AWS for the bucket's, and not
  // through the proxy.
  const bool ask = region.empty() && proxy.host.empty();
  CROUPIER_ASSIGN_OR_RETURN(arrow::fs::S3Options options,
                            Unwrap(arrow::fs::S3Options::FromUri(absl::StrCat(
                                kScheme, name, ask ? "" : "?region="))));
  if (!ask) options.region = region;
  options.proxy_options = proxy;
  int64_t attempts = kAttempts;
  if (const std::string given = Variable({"AWS_MAX_ATTEMPTS"});
      !given.empty() && (!absl::SimpleAtoi(given, &attempts) || attempts < 1))
    return Invalid("AWS_MAX_ATTEMPTS must be a whole number from 1 up");
  options.retry_strategy = std::make_shared<Retries>(attempts - 1);
  options.connect_timeout = options.request_timeout = kTimeoutSeconds;
  auto bucket = std::make_shared<Bucket>();
  CROUPIER_ASSIGN_OR_RETURN(bucket->system_,
                            Unwrap(arrow::fs::S3FileSystem::Make(options)));
  absl::MutexLock again(connected.mutex);
  return connected.buckets.try_emplace(name, bucket).first->second;
}

absl::StatusOr<std::shared_ptr<const Bucket>> Bucket::Of(
    const std::string& address) {
  const std::string path = PathOf(address);
  const std::string name = path.substr(0, path.find('/'));
  if (name.empty() || !std::ranges::all_of(name, [](char c) {
        return absl::ascii_isalnum(c) || absl::StrContains("-._", c);
      })) {
    return Invalid(
        "an address is s3://BUCKET/KEY; the endpoint and the credentials go in "
        "AWS_ENDPOINT_URL, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
  }
  return Connect(name);
}

absl::StatusOr<std::string> Bucket::Etag(const File& file) const {
  const auto opened = system_->OpenInputFile(PathOf(file.name));
  if (arrow::internal::ErrnoFromStatus(opened.status()) == ENOENT)
    return absl::NotFoundError("there is no such object");
  CROUPIER_RETURN_IF_ERROR(FromArrow(opened.status()));
  CROUPIER_ASSIGN_OR_RETURN(const auto metadata,
                            Unwrap((*opened)->ReadMetadata()));
  return metadata->Get("ETag").ValueOr("");
}

absl::StatusOr<File> Bucket::Find(const std::string& address) {
  CROUPIER_ASSIGN_OR_RETURN(const auto bucket, Of(address));
  CROUPIER_ASSIGN_OR_RETURN(
      const auto info, Unwrap(bucket->system_->GetFileInfo(PathOf(address))));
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
  Connected& connected = Connected::Get();
  absl::MutexLock lock(connected.mutex);
  connected.buckets.clear();
  if (arrow::fs::IsS3Initialized()) std::ignore = arrow::fs::FinalizeS3();
}

}  // namespace croupier::ingest
