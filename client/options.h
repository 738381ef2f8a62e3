// The settings of the client library.

#ifndef CROUPIER_CLIENT_OPTIONS_H_
#define CROUPIER_CLIENT_OPTIONS_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/time/time.h"
#include "order/deal.h"
#include "proto/croupier.pb.h"

namespace croupier {

// An empty setting comes from the environment variable of its name, such as
// CROUPIER_TLS_CA.
struct Credentials {
  // The paths of PEM files. With `tls_ca` the client uses TLS, and trusts the
  // servers that it has signed. The other two are for mutual TLS.
  std::string tls_ca;
  std::string tls_cert;
  std::string tls_key;
  // The name in the servers' certificates, where that is not their address.
  std::string tls_server_name;
  // The path of a file with a bearer token. Of several, the first is used.
  std::string token_file;
};

// How a client's readers get their batches.
enum class TransportChoice : uint8_t {
  kAuto,  // Through shared memory if the server is on this host, else by gRPC.
  kGrpc,
};

struct ClientOptions {
  // HOST:PORT or unix:PATH, or several with commas between and the primary
  // first. A name stands for all its addresses. Empty means $CROUPIER_SERVER,
  // or 127.0.0.1:7451. "local" is this user's own server on this host, which is
  // started when it is needed.
  std::string server;
  // How long to try a server that has answered before, counted from when the
  // connection is found broken. Also how long to wait for a busy dataset.
  absl::Duration retry_timeout = absl::Seconds(60);
  // How long to try a server that has never answered, if this is shorter than
  // `retry_timeout`.
  absl::Duration connect_timeout = absl::Seconds(60);
  Credentials credentials;
  // If this is left out, it comes from $CROUPIER_TRANSPORT, which is "auto" or
  // "grpc", or else is kAuto.
  std::optional<TransportChoice> transport;
  // Makes the servers a pool, in which each reads and caches only its share of
  // the data. The batches stay the same. If this is left out, it comes from
  // $CROUPIER_POOL, which is 0 or 1, or else is false.
  std::optional<bool> pool;
};

// One of the addresses that a pool's names stand for.
struct PoolMember {
  std::string address;
  // Why the server is left out. This is empty if the server is in use.
  std::string absence;
};

struct ReaderOptions {
  // With "pipeline:ID" the epochs are that pipeline's selections, and the
  // reader waits for each.
  std::string source;
  int64_t batch_size = 0;
  Tail tail = Tail::kPad;

  // If left out, these come from the cursor. With no cursor, the seed and the
  // epoch are 0, shuffling is on, and the window is the source's default.
  std::optional<uint64_t> seed;
  std::optional<int64_t> epoch;
  std::optional<bool> shuffle;
  std::optional<int64_t> window;

  // These two say where to start. Give at most one of them.
  std::optional<int64_t> position;
  std::optional<std::string> cursor;

  // Where left out, these come from the launcher (see launcher.h).
  std::optional<int64_t> rank;
  std::optional<int64_t> world_size;

  // The rank's steps go to this many streams in turn. The reader merges them
  // back into step order, unless `worker` picks just one of them.
  int64_t workers = 1;
  std::optional<int64_t> worker;

  // How many batches to fetch ahead, on a thread for each worker; small batches
  // come a frame's worth at a time. With 0, Next does the reading.
  int64_t prefetch = 4;

  // The reader ends at whichever of these comes first. 0 means no limit.
  int64_t epochs = 1;
  int64_t max_steps = 0;

  // Ranks that name one run share each epoch's length, and report their
  // progress for `croupier status`. With `follow`, each new
  // epoch takes in what has been appended by the time a rank prefetches it.
  std::string run;
  bool follow = false;

  // If this is left out, the batches have all the columns.
  std::optional<v1::Columns> columns;

  // These two are for model parallelism. Each `replication` adjacent ranks get
  // the same batches. The world is also cut into `outer_replication` equal,
  // consecutive parts, and the ranks at the same place in each part get the
  // same batches.
  int64_t replication = 1;
  int64_t outer_replication = 1;

  // Set this to false for a reader that only pins its run's length, and so is
  // no part of the run's history.
  bool recorded = true;
};

struct ReplayOptions {
  std::string run;
  int64_t global_step = 0;
  // If these are left out, a replay takes every rank, the latest leg that dealt
  // the step, and every column.
  std::optional<int64_t> rank;
  std::optional<int64_t> leg;
  std::optional<v1::Columns> columns;
};

struct AppendOptions {
  std::string dataset;
  v1::Schema schema;
  // The rule is used only if the append creates the dataset.
  v1::PartitionRule partition_rule;
  // A dataset takes an append with a given id once. Set it to make a retry by
  // another process safe; where it is empty, the client makes one up.
  std::string request_id;
  // Whether the samples can be written a second time after a broken connection.
  bool repeatable = true;
};

}  // namespace croupier

#endif  // CROUPIER_CLIENT_OPTIONS_H_
