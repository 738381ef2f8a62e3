#ifndef CROUPIER_CLIENT_STREAM_GRPC_BATCH_STREAM_H_
#define CROUPIER_CLIENT_STREAM_GRPC_BATCH_STREAM_H_

#include <memory>

#include "client/stream/batch_stream.h"

namespace croupier {

class Connection;

// Returns a maker of streams whose batches arrive in gRPC's messages.
BatchStreamMaker GrpcBatchStreams(std::shared_ptr<Connection> connection);

}  // namespace croupier

#endif  // CROUPIER_CLIENT_STREAM_GRPC_BATCH_STREAM_H_
