#ifndef CROUPIER_CLIENT_STREAM_POOL_BATCH_STREAM_H_
#define CROUPIER_CLIENT_STREAM_POOL_BATCH_STREAM_H_

#include <memory>
#include <string>

#include "client/stream/batch_stream.h"

namespace croupier {

class Connection;

// Returns a maker of streams that ask each server of the connection's pool for
// its share of the batches of `source`, and merge the shares. A stream goes on
// by itself when the members change, and fails only once no server is left.
//
// Each epoch must start with a request for the header alone, which one server
// answers. The other requests must have a cursor, and name no run.
BatchStreamMaker PoolBatchStreams(std::shared_ptr<Connection> connection,
                                  const std::string& source);

}  // namespace croupier

#endif  // CROUPIER_CLIENT_STREAM_POOL_BATCH_STREAM_H_
