#ifndef CROUPIER_SERVER_CALL_END_H_
#define CROUPIER_SERVER_CALL_END_H_

#include <grpcpp/server_context.h>

#include <string_view>

#include "base/grpc_status.h"
#include "server/metrics.h"

namespace croupier {

// Turns the outcome of one call into what the client gets, and counts it.
struct CallEnd {
  grpc::Status operator()(const absl::Status& status) const {
    if (status.ok()) {
      metrics.CallEnded(method, status.code());
      return grpc::Status::OK;
    }
    context.AddTrailingMetadata(kFromServer, "1");
    if (status.GetPayload(kTryAgain) || absl::IsUnavailable(status))
      context.AddTrailingMetadata(kTryAgain, "1");
    const bool not_yet = status.GetPayload(kNotYet).has_value();
    if (not_yet && !read_only) {
      context.AddTrailingMetadata(kNotYet, "1");
      return ToGrpc(status);
    }
    metrics.CallEnded(method, status.code());
    const bool replica_lacks =
        read_only && (not_yet || absl::IsNotFound(status) ||
                      absl::IsFailedPrecondition(status));
    const bool cannot_read =
        (absl::IsDataLoss(status) || absl::IsResourceExhausted(status)) &&
        (method == "Stream" || method == "Get");
    if (replica_lacks || cannot_read)
      context.AddTrailingMetadata(kTryElsewhere, "1");
    return ToGrpc(status);
  }

  grpc::CallbackServerContext& context;
  std::string_view method;
  Metrics& metrics;

  bool read_only;
};

}  // namespace croupier

#endif  // CROUPIER_SERVER_CALL_END_H_
