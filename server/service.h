#ifndef CROUPIER_SERVER_SERVICE_H_
#define CROUPIER_SERVER_SERVICE_H_

#include <cstdint>
#include <memory>

namespace grpc {
class Service;
}

namespace croupier {

class Store;

// The croupier.v1.Croupier service, with its cache and threads. `store` must
// outlive it, and it must outlive its gRPC server.
std::shared_ptr<grpc::Service> MakeService(Store& store, int64_t cache_bytes,
                                           int64_t max_streams);

}  // namespace croupier

#endif  // CROUPIER_SERVER_SERVICE_H_
