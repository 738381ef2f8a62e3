// Modyn's services, as adapters. See docs/reference/modyn.md.

#ifndef CROUPIER_SERVER_MODYN_SERVICES_H_
#define CROUPIER_SERVER_MODYN_SERVICES_H_

#include <memory>

namespace grpc {
class Service;
}

namespace croupier {

struct Backend;

// Returns the service selector.Selector.
std::shared_ptr<grpc::Service> MakeModynSelector(Backend& backend);
// Returns a service with the read calls of modyn.storage.Storage.
std::shared_ptr<grpc::Service> MakeModynStorage(Backend& backend);

}  // namespace croupier

#endif  // CROUPIER_SERVER_MODYN_SERVICES_H_
