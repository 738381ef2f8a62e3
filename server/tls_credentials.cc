#include "server/tls_credentials.h"

#include <grpc/credentials.h>
#include <grpcpp/security/auth_metadata_processor.h>
#include <grpcpp/support/slice.h>

#include <span>
#include <utility>

namespace croupier {
namespace {

using Processor = std::shared_ptr<grpc::AuthMetadataProcessor>;

// Hands gRPC the certificates before a handshake, if they have changed.
class Fetcher {
 public:
  explicit Fetcher(std::shared_ptr<const ServerSecrets> secrets)
      : secrets_(std::move(secrets)) {}

  grpc_server_credentials* MakeCredentials() {
    return grpc_ssl_server_credentials_create_with_options(
        grpc_ssl_server_credentials_create_options_using_config_fetcher(
            secrets_->tls()->ca.empty()
                ? GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE
                : GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY,
            Fetch, this));
  }

 private:
  static grpc_ssl_certificate_config_reload_status Fetch(
      void* state, grpc_ssl_server_certificate_config** config) {
    auto& self = *static_cast<Fetcher*>(state);
    absl::MutexLock lock(self.mutex_);
    const std::shared_ptr<const TlsFiles> now = self.secrets_->tls();
    if (std::exchange(self.fetched_, now) == now)
      return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_UNCHANGED;
    const grpc_ssl_pem_key_cert_pair pair = {now->key.c_str(),
                                             now->certificates.c_str()};
    *config = grpc_ssl_server_certificate_config_create(
        now->ca.empty() ? nullptr : now->ca.c_str(), &pair, 1);
    return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_NEW;
  }

  const std::shared_ptr<const ServerSecrets> secrets_;
  absl::Mutex mutex_;
  std::shared_ptr<const TlsFiles> fetched_ ABSL_GUARDED_BY(mutex_);
};

void Process(void* processor, grpc_auth_context* /*context*/,
             const grpc_metadata* entries, size_t count,
             grpc_process_auth_metadata_done_cb done, void* call) {
  grpc::AuthMetadataProcessor::InputMetadata metadata;
  for (const grpc_metadata& entry : std::span(entries, count))
    metadata.emplace(grpc::StringRefFromSlice(&entry.key),
                     grpc::StringRefFromSlice(&entry.value));
  const grpc::Status status =
      (*static_cast<Processor*>(processor))
          ->Process(metadata, nullptr, nullptr, nullptr);
  done(call, nullptr, 0, nullptr, 0,
       static_cast<grpc_status_code>(status.error_code()),
       status.error_message().c_str());
}

class Credentials final : private Fetcher, public grpc::ServerCredentials {
 public:
  explicit Credentials(std::shared_ptr<const ServerSecrets> secrets)
      : Fetcher(std::move(secrets)),
        grpc::ServerCredentials(MakeCredentials()) {}

  void SetAuthMetadataProcessor(const Processor& processor) override {
    grpc_server_credentials_set_auth_metadata_processor(
        c_creds(),
        {Process, [](void* state) { delete static_cast<Processor*>(state); },
         new Processor(processor)});
  }
};

}  // namespace

std::shared_ptr<grpc::ServerCredentials> ReloadingTlsCredentials(
    std::shared_ptr<const ServerSecrets> secrets) {
  return std::make_shared<Credentials>(std::move(secrets));
}

}  // namespace croupier
