// Converts between the statuses of gRPC and Abseil, which number their codes
// alike.

#ifndef CROUPIER_BASE_GRPC_STATUS_H_
#define CROUPIER_BASE_GRPC_STATUS_H_

#include <grpcpp/support/status.h>

#include <string>

#include "absl/status/status.h"

namespace croupier {

// A server adds this trailer to an error that another server with the same data
// might not give.
inline constexpr char kTryElsewhere[] = "croupier-try-elsewhere";
// A server adds this trailer to the OUT_OF_RANGE for a trigger that has yet to
// fire. Within a program, the status carries a payload of the same name.
inline constexpr char kNotYet[] = "croupier-not-yet";
// A server adds this trailer to an error whose cause is likely to pass, such as
// a limit on open calls. Within a program, the status carries a payload of the
// same name.
inline constexpr char kTryAgain[] = "croupier-try-again";
// A server adds this trailer to every error, which tells it from one that a
// proxy or gRPC has made.
inline constexpr char kFromServer[] = "croupier-error";

inline grpc::Status ToGrpc(const absl::Status& status) {
  // A client drops metadata past 8 KiB, and escaping can triple a message.
  constexpr size_t kMostBytes = 2500;
  return {static_cast<grpc::StatusCode>(status.code()),
          std::string(status.message().substr(0, kMostBytes))};
}

inline absl::Status FromGrpc(const grpc::Status& status) {
  return {static_cast<absl::StatusCode>(status.error_code()),
          status.error_message()};
}

}  // namespace croupier

#endif  // CROUPIER_BASE_GRPC_STATUS_H_
