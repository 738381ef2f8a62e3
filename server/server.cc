#include "server/server.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <chrono>
#include <functional>
#include <optional>
#include <utility>

#include "base/status.h"
#include "base/text.h"
#include "server/access.h"
#include "server/listen_address.h"
#include "server/replica/follower.h"
#include "server/service.h"
#include "storage/store.h"

namespace croupier {
namespace {

constexpr int64_t kLeastCacheBytes = kMiB;
// The grace is long enough for a commit's answer to leave. It needs a limit,
// since a stream may never end by itself.
constexpr std::chrono::milliseconds kShutdownGrace(250);

void Configure(grpc::ServerBuilder& builder) {
  // With port reuse, two servers could share a port and neither would notice.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.SetMaxReceiveMessageSize(kMaxRequestBytes);
  // Keepalive pings free the streams and appends of a client that has vanished.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 30'000);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 30'000);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  // Clients may ping at any rate that their timeout needs.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0);
}

}  // namespace

Server::Server() : metrics_(std::make_unique<Metrics>()) {}

absl::StatusOr<std::unique_ptr<Server>> Server::Start(
    const ServerOptions& options) {
  if (options.cache_bytes < kLeastCacheBytes) {
    return Invalid("a cache of ", options.cache_bytes,
                   " bytes is too small: give at least ",
                   FormatBytes(kLeastCacheBytes), ", as in --cache 512MiB");
  }
  CROUPIER_RETURN_IF_ERROR(
      CheckRange("max streams", options.max_streams, 1, INT32_MAX));
  CROUPIER_RETURN_IF_ERROR(CheckRange(
      "shared memory", options.shared_memory_bytes.value_or(0), 0, INT64_MAX));
  if (!options.backup_dir.empty() && options.backup_dir == options.data) {
    return Invalid("--backup-dir must be another folder than --data");
  }
  std::unique_ptr<Server> server(new Server);
  CROUPIER_ASSIGN_OR_RETURN(const Access access,
                            Access::Load(options.access, *server->metrics_));
  std::vector<ListenAddress> addresses;
  for (const std::string& text : options.listen) {
    CROUPIER_ASSIGN_OR_RETURN(addresses.emplace_back(),
                              ListenAddress::Parse(text));
    CROUPIER_RETURN_IF_ERROR(access.Check(addresses.back(), options.insecure));
    CROUPIER_RETURN_IF_ERROR(addresses.back().CheckFree());
  }
  std::optional<ListenAddress> metrics;
  if (!options.metrics.empty()) {
    CROUPIER_ASSIGN_OR_RETURN(metrics, ListenAddress::Parse(options.metrics));
    if (metrics->is_unix()) return Invalid("--metrics takes HOST:PORT");
    CROUPIER_RETURN_IF_ERROR(metrics->CheckFree());
  }

  CROUPIER_ASSIGN_OR_RETURN(Store* const store, server->OpenFolder(options));
  CROUPIER_ASSIGN_OR_RETURN(
      const Links links,
      Links::Attach(*store, options.link_roots, options.cache_bytes));
  server->services_ = Services::Make(*store, *server->metrics_, access, links,
                                     server->follower_.get(), options);
  if (metrics)
    CROUPIER_RETURN_IF_ERROR(
        server->ServeMetrics(*metrics, options.metrics_names));

  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  Configure(builder);
  server->services_->AddTo(builder);
  std::vector<int> ports(addresses.size());
  for (size_t i = 0; i < addresses.size(); ++i) {
    builder.AddListeningPort(
        addresses[i].Target(),
        server->credentials_.emplace_back(access.For(addresses[i])), &ports[i]);
  }
  server->server_ = builder.BuildAndStart();
  if (!server->server_) return Conflict("cannot listen: an address is in use");
  server->SetServing(store->database().has_data());
  if (server->follower_) {
    server->follower_->Start(
        {.deleted = std::bind_front(&Services::Forget, server->services_.get()),
         .ready = [self = server.get()] {
           self->services_->SetReady();
           self->SetServing(true);
         }});
  }
  for (size_t i = 0; i < addresses.size(); ++i) {
    server->addresses_.push_back(addresses[i].WithPort(ports[i]));
  }
  return server;
}

absl::StatusOr<Store*> Server::OpenFolder(const ServerOptions& options) {
  if (options.primary.address.empty()) {
    CROUPIER_ASSIGN_OR_RETURN(store_, Store::Open(options.data, options.store));
    return store_.get();
  }
  CROUPIER_ASSIGN_OR_RETURN(follower_,
                            Follower::Open(options.data, options.primary));
  return &follower_->store();
}

void Server::SetServing(bool serving) {
  for (const char* service :
       {"", "croupier.v1.Croupier", "croupier.v1.Curator",
        "croupier.v1.History", "croupier.v1.Links", "croupier.v1.Replicas",
        "croupier.v1.Selector", "selector.Selector", "modyn.storage.Storage"}) {
    server_->GetHealthCheckService()->SetServingStatus(service, serving);
  }
}

absl::Status Server::ServeMetrics(const ListenAddress& address,
                                  bool with_names) {
  int port = 0;
  CROUPIER_ASSIGN_OR_RETURN(
      metrics_endpoint_,
      metrics_->Serve(
          address.Target(),
          [this, with_names] { return services_->Readings(with_names); },
          port));
  metrics_address_ = address.WithPort(port);
  return absl::OkStatus();
}

absl::Duration Server::IdleFor() const {
  return services_->Busy() ? absl::ZeroDuration() : metrics_->SinceLastCall();
}

Server::~Server() {
  if (!server_) return;
  if (follower_) follower_->Stop();
  server_->GetHealthCheckService()->Shutdown();
  server_->Shutdown(std::chrono::system_clock::now() + kShutdownGrace);
}

}  // namespace croupier
