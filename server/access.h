#ifndef CROUPIER_SERVER_ACCESS_H_
#define CROUPIER_SERVER_ACCESS_H_

#include <grpcpp/security/auth_metadata_processor.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server_context.h>

#include <memory>

#include "absl/status/statusor.h"
#include "server/listen_address.h"
#include "server/metrics.h"
#include "server/options.h"
#include "server/server_secrets.h"

namespace croupier {

// Decides who may connect, and what they may call.
class Access {
 public:
  // Reads the files that `options` names, and again whenever they change.
  // `metrics` must outlive the server.
  static absl::StatusOr<Access> Load(const AccessOptions& options,
                                     Metrics& metrics);

  // Refuses an address that other machines can reach, unless they must use TLS
  // and prove who they are, or `insecure` allows it.
  absl::Status Check(const ListenAddress& address, bool insecure) const;

  // The result must outlive the gRPC server.
  std::shared_ptr<grpc::ServerCredentials> For(
      const ListenAddress& address) const;

  // Returns whether a call that has been let in may also write.
  bool MayWrite(const grpc::CallbackServerContext& call) const;

 private:
  class TokenCheck;

  std::shared_ptr<const ServerSecrets> secrets_;
  bool tls_ = false;
  std::shared_ptr<TokenCheck> tokens_;
};

}  // namespace croupier

#endif  // CROUPIER_SERVER_ACCESS_H_
