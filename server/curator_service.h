#ifndef CROUPIER_SERVER_CURATOR_SERVICE_H_
#define CROUPIER_SERVER_CURATOR_SERVICE_H_

#include <memory>

namespace grpc {
class Service;
}

namespace croupier {

struct Backend;

// Returns the service croupier.v1.Curator.
std::shared_ptr<grpc::Service> MakeCuratorService(Backend& backend);

}  // namespace croupier

#endif  // CROUPIER_SERVER_CURATOR_SERVICE_H_
