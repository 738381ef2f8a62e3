#ifndef CROUPIER_SERVER_TLS_CREDENTIALS_H_
#define CROUPIER_SERVER_TLS_CREDENTIALS_H_

#include <grpcpp/security/server_credentials.h>

#include <memory>

#include "server/server_secrets.h"

namespace croupier {

// Returns credentials that give each new connection the certificates that are
// in force. An AuthMetadataProcessor that is set on them must not block. They
// must outlive the gRPC server.
//
// gRPC's own watcher of files would put a bad file in force.
std::shared_ptr<grpc::ServerCredentials> ReloadingTlsCredentials(
    std::shared_ptr<const ServerSecrets> secrets);

}  // namespace croupier

#endif  // CROUPIER_SERVER_TLS_CREDENTIALS_H_
