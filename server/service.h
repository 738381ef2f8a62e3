#ifndef CROUPIER_SERVER_SERVICE_H_
#define CROUPIER_SERVER_SERVICE_H_

#include <memory>
#include <vector>

#include "server/access.h"
#include "server/links/link_call.h"
#include "server/metrics.h"
#include "server/options.h"

namespace grpc {
class ServerBuilder;
}

namespace croupier {

class Store;

// The gRPC services, with their cache and threads.
class Services {
 public:
  // `store` and `metrics` must outlive the result, which must in turn outlive
  // its gRPC server.
  static std::unique_ptr<Services> Make(Store& store, Metrics& metrics,
                                        const Access& access,
                                        const Links& links,
                                        const ServerOptions& options);
  virtual ~Services() = default;

  virtual void AddTo(grpc::ServerBuilder& builder) = 0;
  // `with_names` lets the labels hold the names of runs and sources.
  virtual std::vector<Metrics::Reading> Readings(bool with_names) const = 0;

  // Returns whether a stream, an append, a selection or a link is open.
  virtual bool Busy() const = 0;
};

}  // namespace croupier

#endif  // CROUPIER_SERVER_SERVICE_H_
