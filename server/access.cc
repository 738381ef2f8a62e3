#include "server/access.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/grpc_status.h"
#include "base/secrets.h"
#include "base/status.h"
#include "server/tls_credentials.h"

namespace croupier {
namespace {

// A call that is not listed here needs a read-write token.
bool OnlyReads(std::string_view path) {
  static const auto* const reads =
      new std::map<std::string_view, std::set<std::string_view>>{
          {"croupier.v1.Croupier",
           {"ListSources", "DescribeSource", "Get", "Stream", "ListRuns",
            "GetStats", "ReportProgress", "ListRanks", "Verify",
            "ListBackups"}},
          {"croupier.v1.Curator", {"FindKeys", "DescribeValues"}},
          {"croupier.v1.History",
           {"Explain", "ListLegs", "FindStep", "Skip", "Reweight",
            "DescribeCursor"}},
          {"croupier.v1.Selector",
           {"ListPipelines", "DescribePipeline", "DescribeTrigger", "GetScores",
            "ListScores"}},
          {"selector.Selector",
           {"get_sample_keys_and_weights", "get_number_of_samples",
            "get_status_bar_scale", "get_number_of_partitions",
            "get_available_labels", "get_selection_strategy", "uses_weights"}},
          {"modyn.storage.Storage",
           {"Get", "GetNewDataSince", "GetDataInInterval", "GetDataPerWorker",
            "GetDatasetSize", "CheckAvailability", "GetCurrentTimestamp"}}};
  const std::pair<std::string_view, std::string_view> call =
      absl::StrSplit(absl::StripPrefix(path, "/"), absl::MaxSplits('/', 1));
  const auto service = reads->find(call.first);
  if (service != reads->end()) return service->second.contains(call.second);
  return path.starts_with("/grpc.health.") ||
         path.starts_with("/grpc.reflection.");
}

bool Copies(std::string_view path) {
  return path == "/croupier.v1.Replicas/ListFiles" ||
         path == "/croupier.v1.Replicas/ReadFile";
}

}  // namespace

// Checks a call's token. gRPC does this for every service, before it reads a
// request.
class Access::TokenCheck : public grpc::AuthMetadataProcessor {
 public:
  TokenCheck(std::shared_ptr<const ServerSecrets> secrets, Metrics& metrics)
      : secrets_(std::move(secrets)), metrics_(metrics) {}

  bool IsBlocking() const override { return false; }

  grpc::Status Process(const InputMetadata& metadata,
                       grpc::AuthContext* /*context*/,
                       OutputMetadata* /*consumed*/,
                       OutputMetadata* /*response*/) override {
    auto value = [&](const char* key) -> std::string_view {
      const auto found = metadata.find(key);
      if (found == metadata.end()) return "";
      return {found->second.data(), found->second.size()};
    };
    const absl::Status status = Check(value("authorization"), value(":path"));
    if (!status.ok()) metrics_.CallEnded("Authenticate", status.code());
    return ToGrpc(status);
  }

  absl::Status Check(std::string_view header, std::string_view path) const {
    constexpr std::string_view kScheme = "Bearer ";
    if (!absl::StartsWithIgnoreCase(header, kScheme)) {
      return absl::UnauthenticatedError(
          "the server needs a token: give --token-file or set "
          "CROUPIER_TOKEN_FILE, "
          "or send the header \"authorization: Bearer TOKEN\"");
    }
    header.remove_prefix(kScheme.size());
    const auto tokens = secrets_->tokens();
    const bool reads = IsAmong(header, tokens->readers);
    const bool writes = IsAmong(header, tokens->writers);
    const bool copies = IsAmong(header, tokens->replicas);
    if (writes || (reads && OnlyReads(path)) || (copies && Copies(path)))
      return absl::OkStatus();
    if (copies) {
      return absl::PermissionDeniedError(
          "the token is a replica's, and allows only copying the data folder");
    }
    if (!reads)
      return absl::UnauthenticatedError("the server does not know the token");
    return Error(
        absl::StatusCode::kPermissionDenied,
        "the token is read-only, and this call needs one from the server's ",
        Copies(path) ? "--replica-tokens" : "--write-tokens");
  }

 private:
  const std::shared_ptr<const ServerSecrets> secrets_;
  Metrics& metrics_;
};

absl::StatusOr<Access> Access::Load(const AccessOptions& options,
                                    Metrics& metrics) {
  Access access;
  CROUPIER_ASSIGN_OR_RETURN(access.secrets_, ServerSecrets::Load(options));
  access.tls_ = !options.tls_cert.empty();
  if (*access.secrets_->tokens() != ServerSecrets::Tokens())
    access.tokens_ = std::make_shared<TokenCheck>(access.secrets_, metrics);
  return access;
}

absl::Status Access::Check(const ListenAddress& address, bool insecure) const {
  const std::string target = address.Target();
  if (tokens_ && !tls_ && target.starts_with("127.") &&
      !target.starts_with("127.0.0.1:")) {
    return Invalid("without TLS, gRPC takes tokens on 127.0.0.1 and not on ",
                   target);
  }
  if (address.local()) return absl::OkStatus();
  const std::string reachable = "other machines can reach " + target;
  if (tokens_ && !tls_) {
    return Invalid(reachable,
                   ", and tokens would cross the network in the clear: "
                   "give --tls-cert and --tls-key");
  }
  if (insecure || (tls_ && (tokens_ || !secrets_->tls()->ca.empty())))
    return absl::OkStatus();
  return Invalid(
      reachable,
      ", and anyone who connects can read and delete all data; give ",
      tls_ ? "" : "--tls-cert and --tls-key with ",
      "--write-tokens, --read-tokens or --tls-client-ca, or pass "
      "--insecure to listen there all the same");
}

bool Access::MayWrite(const grpc::CallbackServerContext& call) const {
  if (!tokens_) return true;
  const auto found = call.client_metadata().find("authorization");
  return found != call.client_metadata().end() &&
         tokens_
             ->Check({found->second.data(), found->second.size()}, /*path=*/"")
             .ok();
}

std::shared_ptr<grpc::ServerCredentials> Access::For(
    const ListenAddress& address) const {
  if (!tls_ && !tokens_) return grpc::InsecureServerCredentials();
  // Local credentials are plain text too, but unlike insecure ones they can
  // check tokens.
  auto credentials = tls_ ? ReloadingTlsCredentials(secrets_)
                          : grpc::experimental::LocalServerCredentials(
                                address.is_unix() ? UDS : LOCAL_TCP);
  if (tokens_) credentials->SetAuthMetadataProcessor(tokens_);
  return credentials;
}

}  // namespace croupier
