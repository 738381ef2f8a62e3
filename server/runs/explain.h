#ifndef CROUPIER_SERVER_RUNS_EXPLAIN_H_
#define CROUPIER_SERVER_RUNS_EXPLAIN_H_

#include <functional>

#include "absl/status/status.h"
#include "proto/history.pb.h"
#include "server/streams/planner.h"

namespace croupier {

// Finds the steps that deal a key. It uses the key index and the inverse of the
// order, and scans nothing.
absl::Status Explain(Store& store, Planner& planner,
                     const v1::ExplainRequest& request,
                     const std::function<bool()>& cancelled,
                     v1::Explanation& answer);

}  // namespace croupier

#endif  // CROUPIER_SERVER_RUNS_EXPLAIN_H_
