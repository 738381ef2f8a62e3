#ifndef CROUPIER_SERVER_LINKS_LINK_SERVICE_H_
#define CROUPIER_SERVER_LINKS_LINK_SERVICE_H_

#include <memory>

#include "server/links/link_call.h"

namespace grpc {
class Service;
}

namespace croupier {

struct Backend;

// Returns the service croupier.v1.Links.
std::shared_ptr<grpc::Service> MakeLinkService(Backend& backend, Links links);

}  // namespace croupier

#endif  // CROUPIER_SERVER_LINKS_LINK_SERVICE_H_
