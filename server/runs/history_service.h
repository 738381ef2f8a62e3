#ifndef CROUPIER_SERVER_RUNS_HISTORY_SERVICE_H_
#define CROUPIER_SERVER_RUNS_HISTORY_SERVICE_H_

#include <memory>

namespace grpc {
class Service;
}

namespace croupier {

struct Backend;
class Planner;

// Returns the service croupier.v1.History.
std::shared_ptr<grpc::Service> MakeHistoryService(Backend& backend,
                                                  Planner& planner);

}  // namespace croupier

#endif  // CROUPIER_SERVER_RUNS_HISTORY_SERVICE_H_
