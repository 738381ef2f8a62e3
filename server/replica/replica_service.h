#ifndef CROUPIER_SERVER_REPLICA_REPLICA_SERVICE_H_
#define CROUPIER_SERVER_REPLICA_REPLICA_SERVICE_H_

#include <memory>

namespace grpc {
class Service;
}

namespace croupier {

struct Backend;

// Returns the service croupier.v1.Replicas, which a primary's replicas call.
std::shared_ptr<grpc::Service> MakeReplicaService(Backend& backend);

}  // namespace croupier

#endif  // CROUPIER_SERVER_REPLICA_REPLICA_SERVICE_H_
