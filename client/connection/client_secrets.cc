#include "client/connection/client_secrets.h"

#include "absl/time/clock.h"
#include "base/status.h"

namespace croupier {

absl::Status ClientSecrets::Read(Credentials files) {
  // The process may change its working folder before the next read.
  for (std::string* path :
       {&files.tls_ca, &files.tls_cert, &files.tls_key, &files.token_file}) {
    std::error_code failure;
    const auto absolute = std::filesystem::absolute(*path, failure);
    if (!failure) *path = absolute;
  }
  read_at_ = absl::Now();
  CROUPIER_ASSIGN_OR_RETURN(
      tls_, Reloaded<TlsFiles>::From(
                {files.tls_ca, files.tls_cert, files.tls_key}, [files] {
                  return ReadTlsFiles(files.tls_ca, files.tls_cert,
                                      files.tls_key);
                }));
  if (files.token_file.empty()) return absl::OkStatus();
  const auto first_token = [files]() -> absl::StatusOr<std::string> {
    CROUPIER_ASSIGN_OR_RETURN(const auto tokens, ReadTokens(files.token_file));
    return tokens.front();
  };
  CROUPIER_ASSIGN_OR_RETURN(
      token_, Reloaded<std::string>::From({files.token_file}, first_token));
  return absl::OkStatus();
}

bool ClientSecrets::Refresh() {
  const absl::Time now = absl::Now();
  if (absl::AbsDuration(now - read_at_) < kReloadInterval) return false;
  read_at_ = now;
  token_.Refresh();
  return tls_.Refresh();
}

}  // namespace croupier
