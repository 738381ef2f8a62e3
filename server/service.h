#ifndef CROUPIER_SERVER_SERVICE_H_
#define CROUPIER_SERVER_SERVICE_H_

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "server/access.h"
#include "server/links/link_call.h"
#include "server/metrics.h"
#include "server/options.h"

namespace grpc {
class ServerBuilder;
}

namespace croupier {

class Follower;
class Store;

// The gRPC services, with their cache and threads.
class Services {
 public:
  // `store`, `metrics` and `follower` must outlive the result, which must in
  // turn outlive its gRPC server. `follower` is null without --replica-of.
  static std::unique_ptr<Services> Make(Store& store, Metrics& metrics,
                                        const Access& access,
                                        const Links& links,
                                        const Follower* follower,
                                        const ServerOptions& options);
  virtual ~Services() = default;

  virtual void AddTo(grpc::ServerBuilder& builder) = 0;
  // `with_names` lets the labels hold the names of runs and sources.
  virtual std::vector<Metrics::Reading> Readings(bool with_names) const = 0;

  // Lets a replica that had no copy begin to answer.
  virtual void SetReady() = 0;
  // Frees what the cache holds of deleted sources.
  virtual void Forget(std::span<const uint64_t> sources) = 0;

  // Returns whether a stream, an append, a selection or a link is open.
  virtual bool Busy() const = 0;
};

}  // namespace croupier

#endif  // CROUPIER_SERVER_SERVICE_H_
