#ifndef CROUPIER_CLIENT_STREAM_STREAM_REQUEST_H_
#define CROUPIER_CLIENT_STREAM_STREAM_REQUEST_H_

#include "absl/status/statusor.h"
#include "client/options.h"

namespace croupier {

// Returns the request of the reader's first worker. Fails with
// INVALID_ARGUMENT, naming a setting that is wrong.
absl::StatusOr<v1::StreamRequest> MakeRequest(const ReaderOptions& options);

}  // namespace croupier

#endif  // CROUPIER_CLIENT_STREAM_STREAM_REQUEST_H_
