#include "client/connection.h"

#include <grpcpp/channel.h>
#include <grpcpp/create_channel.h>

#include <algorithm>
#include <cstdlib>

#include "base/limits.h"
#include "client/transport.h"

namespace croupier {
namespace {

int Milliseconds(absl::Duration duration, int least, int most) {
  return static_cast<int>(
      std::clamp<int64_t>(absl::ToInt64Milliseconds(duration), least, most));
}

grpc::ChannelArguments MakeArguments(const ClientOptions& options) {
  grpc::ChannelArguments arguments;
  // A proxy meant for downloads should not carry the training data.
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  // The client resumes by itself, so gRPC need keep nothing to send again.
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  // Despite its name, this is the time that one attempt to connect may take.
  arguments.SetInt(
      GRPC_ARG_MIN_RECONNECT_BACKOFF_MS,
      Milliseconds(std::min(options.connect_timeout, options.retry_timeout),
                   1000, 20'000));
  // Pings find a server that has frozen or been cut off without a word.
  const int ping = Milliseconds(options.retry_timeout / 4, 1000, 10'000);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, ping);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 2 * ping);
  arguments.SetInt("grpc.http2.ping_timeout_ms", 2 * ping);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  // A fixed window of a few frames keeps the pipe full, and bounds what a
  // stream buffers. gRPC's own estimate sees no delay on a fast link, and stays
  // small.
  arguments.SetInt(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  arguments.SetInt(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, 4 * kMaxPieceBytes);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_FRAME_SIZE, 2 * kMaxPieceBytes);
  return arguments;
}

// gRPC reads into many small buffers. Until a process has freed one large
// block, glibc hands their memory back after each frame, and faulting it in
// again doubles the client's work. Unlike mallopt, this overrides no user's
// setting.
void KeepFreedMemory() {
  void* volatile block = std::malloc(31 * kMiB);
  std::free(block);
}

}  // namespace

Connection::Connection(const ClientOptions& options) : options_(options) {
  KeepFreedMemory();
  if (options_.server.empty()) {
    const char* variable = std::getenv("CROUPIER_SERVER");
    options_.server =
        variable != nullptr && *variable != '\0' ? variable : "127.0.0.1:7451";
  }
}

Connection::~Connection() { Transport::Get().Disconnect(this); }

std::unique_ptr<Call> Connection::Start(std::string_view method) {
  auto connect = [this] {
    return grpc::CreateCustomChannel(options_.server,
                                     grpc::InsecureChannelCredentials(),
                                     MakeArguments(options_));
  };
  return Transport::Get().Start(this, connect, method, answered_);
}

absl::Duration Connection::patience() const {
  return answered_ ? options_.retry_timeout
                   : std::min(options_.connect_timeout, options_.retry_timeout);
}

}  // namespace croupier
