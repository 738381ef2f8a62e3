#include "server/server_secrets.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "base/status.h"

namespace croupier {
namespace {

using Tokens = ServerSecrets::Tokens;

absl::StatusOr<std::vector<std::string>> ReadDigests(const std::string& path) {
  if (path.empty()) return std::vector<std::string>();
  CROUPIER_ASSIGN_OR_RETURN(std::vector<std::string> tokens, ReadTokens(path));
  for (std::string& token : tokens) token = TokenDigest(token);
  return tokens;
}

absl::StatusOr<Tokens> ReadAllTokens(const AccessOptions& options) {
  Tokens all;
  CROUPIER_ASSIGN_OR_RETURN(all.readers, ReadDigests(options.read_tokens));
  CROUPIER_ASSIGN_OR_RETURN(all.writers, ReadDigests(options.write_tokens));
  if (std::ranges::find_first_of(all.readers, all.writers) != all.readers.end())
    return Invalid("a token is in both --read-tokens and --write-tokens");
  CROUPIER_ASSIGN_OR_RETURN(all.replicas, ReadDigests(options.replica_tokens));
  for (const auto* others : {&all.readers, &all.writers}) {
    if (std::ranges::find_first_of(all.replicas, *others) != all.replicas.end())
      return Invalid(
          "a token of --replica-tokens is also in --read-tokens or "
          "--write-tokens");
  }
  return all;
}

}  // namespace

absl::StatusOr<std::shared_ptr<const ServerSecrets>> ServerSecrets::Load(
    const AccessOptions& options) {
  if (options.tls_cert.empty() != options.tls_key.empty() ||
      (options.tls_cert.empty() && !options.tls_client_ca.empty())) {
    return Invalid("TLS needs both --tls-cert and --tls-key");
  }
  if (!options.replica_tokens.empty() && options.read_tokens.empty() &&
      options.write_tokens.empty()) {
    return Invalid(
        "with --replica-tokens every call needs a token: give --read-tokens or "
        "--write-tokens too");
  }
  CROUPIER_ASSIGN_OR_RETURN(
      auto tls, Reloaded<TlsFiles>::From(
                    {options.tls_client_ca, options.tls_cert, options.tls_key},
                    [options] {
                      return ReadTlsFiles(options.tls_client_ca,
                                          options.tls_cert, options.tls_key);
                    }));
  CROUPIER_ASSIGN_OR_RETURN(
      auto tokens,
      Reloaded<Tokens>::From(
          {options.read_tokens, options.write_tokens, options.replica_tokens},
          std::bind_front(ReadAllTokens, options)));
  const bool any = *tls != TlsFiles() || *tokens != Tokens();
  return std::make_shared<const ServerSecrets>(std::move(tls),
                                               std::move(tokens), any);
}

ServerSecrets::ServerSecrets(Reloaded<TlsFiles> tls, Reloaded<Tokens> tokens,
                             bool watch)
    : tls_(std::make_shared<const TlsFiles>(*tls)),
      tokens_(std::make_shared<const Tokens>(*tokens)) {
  if (watch)
    watcher_ = std::jthread(std::bind_front(&ServerSecrets::Watch, this),
                            std::move(tls), std::move(tokens));
}

ServerSecrets::~ServerSecrets() { stopped_.Notify(); }

void ServerSecrets::Watch(Reloaded<TlsFiles> tls, Reloaded<Tokens> tokens) {
  while (!stopped_.WaitForNotificationWithTimeout(kReloadInterval)) {
    const bool new_tls = tls.Refresh();
    const bool new_tokens = tokens.Refresh();
    {
      absl::MutexLock lock(mutex_);
      if (new_tls) tls_ = std::make_shared<const TlsFiles>(*tls);
      if (new_tokens) tokens_ = std::make_shared<const Tokens>(*tokens);
    }
    if (new_tls) std::cerr << "the new certificates are in force\n";
    if (new_tokens) std::cerr << "the new tokens are in force\n";
  }
}

std::shared_ptr<const TlsFiles> ServerSecrets::tls() const {
  absl::MutexLock lock(mutex_);
  return tls_;
}

std::shared_ptr<const Tokens> ServerSecrets::tokens() const {
  absl::MutexLock lock(mutex_);
  return tokens_;
}

}  // namespace croupier
