#ifndef CROUPIER_CLIENT_STREAM_STREAM_REQUEST_H_
#define CROUPIER_CLIENT_STREAM_STREAM_REQUEST_H_

#include "absl/status/statusor.h"
#include "client/options.h"

namespace croupier {

// That of the reader's first worker. INVALID_ARGUMENT names a wrong setting.
absl::StatusOr<v1::StreamRequest> MakeRequest(const ReaderOptions& options);

}  // namespace croupier

#endif  // CROUPIER_CLIENT_STREAM_STREAM_REQUEST_H_
