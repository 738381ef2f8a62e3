#include "client/connection/connection.h"

#include <grpcpp/channel.h>
#include <grpcpp/create_channel.h>

#include <algorithm>
#include <cstdlib>

#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "client/connection/addresses.h"
#include "client/connection/transport.h"

namespace croupier {
namespace {

// gRPC may buffer this many bytes for all the streams of a job. Ranks that
// could run far ahead of each other would need many windows in the server's
// cache.
constexpr int64_t kJobLookahead = 64 * kMiB;
constexpr int64_t kLeastLookahead = 256 * kKiB;
// Each of a pool's calls carries only a share of its stream.
constexpr int kMemberLookaheadDivisor = 4;

int LookaheadFor(int64_t streams) {
  int lookahead = Channels::kFullLookahead;
  while (lookahead > kLeastLookahead && lookahead * streams > kJobLookahead)
    lookahead /= 2;
  return lookahead;
}

int Milliseconds(absl::Duration duration, int least, int most) {
  return static_cast<int>(
      std::clamp<int64_t>(absl::ToInt64Milliseconds(duration), least, most));
}

grpc::ChannelArguments MakeArguments(const ClientOptions& options,
                                     const std::string& name, int lookahead) {
  grpc::ChannelArguments arguments;
  arguments.SetLoadBalancingPolicyName("round_robin");
  arguments.SetInt(GRPC_ARG_DNS_MIN_TIME_BETWEEN_RESOLUTIONS_MS, 1000);
  if (!options.credentials.tls_server_name.empty()) {
    arguments.SetSslTargetNameOverride(options.credentials.tls_server_name);
  } else if (!name.empty()) {
    arguments.SetSslTargetNameOverride(name);
  }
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
                   1000, kLongestAttemptMs));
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
  arguments.SetInt(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, lookahead);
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

void FillFrom(const char* variable, std::string& setting) {
  const char* value = std::getenv(variable);
  if (setting.empty() && value != nullptr) setting = value;
}

}  // namespace

Connection::Connection(const ClientOptions& options) : options_(options) {
  KeepFreedMemory();
  FillFrom("CROUPIER_SERVER", options_.server);
  if (options_.server.empty()) options_.server = "127.0.0.1:7451";
  fault_ = FindServers();
  fault_.Update(ChooseTransport());
  fault_.Update(ChoosePool());
}

absl::Status Connection::FindServers() {
  // Its folder guards `local`, so credentials are meant for other servers.
  if (local()) {
    CROUPIER_ASSIGN_OR_RETURN(local_, LocalServer::Find());
    addresses_ = {local_->Target()};
    options_.credentials = {};
    return absl::OkStatus();
  }
  CROUPIER_ASSIGN_OR_RETURN(addresses_, SplitAddresses(options_.server));
  if (std::ranges::count(addresses_, kLocalAddress) > 0)
    return Invalid("the address `local` goes with no other");
  return ReadCredentials();
}

absl::Status Connection::ChooseTransport() {
  std::string name;
  if (!options_.transport) FillFrom("CROUPIER_TRANSPORT", name);
  if (options_.transport == TransportChoice::kGrpc || name == "grpc")
    return absl::OkStatus();
  if (!name.empty() && name != "auto")
    return Invalid("CROUPIER_TRANSPORT is ", Quote(name),
                   ": give auto or grpc");
  segments_ = std::make_unique<SegmentPool>();
  return absl::OkStatus();
}

absl::Status Connection::ChoosePool() {
  std::string setting;
  if (!options_.pool) FillFrom("CROUPIER_POOL", setting);
  if (!setting.empty() && setting != "0" && setting != "1")
    return Invalid("CROUPIER_POOL is ", Quote(setting), ": give 0 or 1");
  if (!fault_.ok() || !options_.pool.value_or(setting == "1"))
    return absl::OkStatus();
  // A lone server has every share, and may as well use shared memory.
  if (several() || IsName(addresses_[0]) || Resolve(addresses_[0]).size() > 1)
    roster_ = std::make_unique<Roster>(addresses_);
  return absl::OkStatus();
}

absl::Status Connection::ReadCredentials() {
  Credentials& given = options_.credentials;
  FillFrom("CROUPIER_TLS_CA", given.tls_ca);
  FillFrom("CROUPIER_TLS_CERT", given.tls_cert);
  FillFrom("CROUPIER_TLS_KEY", given.tls_key);
  FillFrom("CROUPIER_TLS_SERVER_NAME", given.tls_server_name);
  FillFrom("CROUPIER_TOKEN_FILE", given.token_file);
  if (given.tls_cert.empty() != given.tls_key.empty()) {
    return Invalid("mutual TLS needs both --tls-cert and --tls-key");
  }
  if (given.tls_ca.empty() &&
      (!given.tls_cert.empty() || !given.tls_server_name.empty())) {
    return Invalid(
        "TLS needs --tls-ca, the certificate that has signed the server's");
  }
  CROUPIER_RETURN_IF_ERROR(secrets_.Read(given));
  if (given.token_file.empty()) return absl::OkStatus();
  const auto remote = std::ranges::find_if_not(addresses_, IsLocal);
  if (!given.tls_ca.empty() || remote == addresses_.end())
    return absl::OkStatus();
  return Invalid("the token would cross the network to ", Quote(*remote),
                 " in the clear: give --tls-ca");
}

Connection::~Connection() { Transport::Get().Disconnect(channels_); }

std::unique_ptr<Call> Connection::Start(std::string_view method, Route route,
                                        absl::Duration timeout) {
  return Start(Channels::kFullLookahead, {method, route, timeout});
}

std::unique_ptr<Call> Connection::StartStream(Route route, int64_t streams) {
  return Start(LookaheadFor(streams), {"Stream", route});
}

std::unique_ptr<Call> Connection::StartAt(const Endpoint& member,
                                          std::string_view method,
                                          int64_t streams) {
  return Start(LookaheadFor(streams) / kMemberLookaheadDivisor,
               {.method = method, .member = &member});
}

std::unique_ptr<Call> Connection::Start(int lookahead, const CallSpec& spec) {
  const absl::Status ready = fault_.ok() && local_ ? local_->Start() : fault_;
  if (!ready.ok()) return std::make_unique<GrpcCall>(ready);
  return Transport::Get().Start(channels_, secrets_, lookahead, spec,
                                answered_);
}

std::shared_ptr<grpc::Channel> Connection::Connect(const Endpoint& server,
                                                   int lookahead) const {
  const auto& [ca, certificates, key] = secrets_.tls();
  return grpc::CreateCustomChannel(
      server.address,
      ca.empty() ? grpc::InsecureChannelCredentials()
                 : grpc::SslCredentials({ca, key, certificates}),
      MakeArguments(options_, server.name, lookahead));
}

Channels::Set Connection::Connect(int lookahead) const {
  Channels::Set channels;
  channels.reserve(addresses_.size());
  for (const std::string& address : addresses_)
    channels.push_back(Connect({address}, lookahead));
  return channels;
}

int64_t Connection::CountServers() const {
  int64_t count = 0;
  for (const std::string& address : addresses_)
    count += croupier::CountServers(address);
  return std::max(count, answered_.size());
}

std::string_view Connection::Advice() const {
  if (answered_.size() > 0) return "";
  if (options_.credentials.tls_ca.empty())
    return "; if the server uses TLS, give --tls-ca or set CROUPIER_TLS_CA";
  if (!options_.credentials.tls_key.empty()) {
    return "; check that the server uses TLS, that --tls-ca or CROUPIER_TLS_CA "
           "has signed its certificate for its address or "
           "--tls-server-name, and that its --tls-client-ca has signed your "
           "--tls-cert for a client";
  }
  return "; check that the server uses TLS, that --tls-ca or CROUPIER_TLS_CA "
         "has signed its certificate for its address or "
         "--tls-server-name, and whether it needs a --tls-cert of yours";
}

absl::Duration Connection::patience() const {
  return answered_.size() > 0
             ? options_.retry_timeout
             : std::min(options_.connect_timeout, options_.retry_timeout);
}

}  // namespace croupier
