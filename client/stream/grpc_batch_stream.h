#ifndef CROUPIER_CLIENT_STREAM_GRPC_BATCH_STREAM_H_
#define CROUPIER_CLIENT_STREAM_GRPC_BATCH_STREAM_H_

#include <memory>
#include <optional>

#include "client/stream/batch_stream.h"
#include "client/stream/shared_frames.h"

namespace croupier {

class Connection;

// Returns a maker of streams that are gRPC calls. Their batches arrive in
// shared memory where the connection and the server allow it, and otherwise in
// the call's messages. Without `counts`, they ask for no shared memory.
BatchStreamMaker GrpcBatchStreams(std::shared_ptr<Connection> connection,
                                  std::optional<BatchCounts> counts);

}  // namespace croupier

#endif  // CROUPIER_CLIENT_STREAM_GRPC_BATCH_STREAM_H_
